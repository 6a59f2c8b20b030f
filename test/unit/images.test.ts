import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { createServer } from "node:http2";
import * as os from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import { planCluster } from "../../model/cluster-plan";
import { FLANNEL_IMAGES } from "../../model/render/flannel";
import { pullImagesScript } from "../../model/scripts/images";
import { wrapScript } from "../../model/scripts/shell";

const FOR_ALL = ["mirror.example:5000/k8s/kube-proxy:v1.34.3", "mirror.example:5000/k8s/pause:3.10"];
const LISTED = ["mirror.example:5000/k8s/etcd:3.6.5-0", ...FOR_ALL];

/** The names that the script asks a stand-in for containerd's socket to pull. */
async function pulled(cni: string, controlPlane: boolean) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "cri-"));
  const requests: Buffer[] = [];
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    if (request.url === "/runtime.v1.ImageService/PullImage") requests.push(body);
    response.end();
  });
  await new Promise((resolve) => server.listen(path.join(folder, "socket"), () => resolve(undefined)));
  const kubernetes = { version: "1.34.3", cni, endpoint: { host: "api.example" } };
  const nodes = [{ name: "a", address: "192.0.2.1", role: "both", path: [] }];
  const { spec } = planCluster({ clusterName: "c", kubernetes } as never, nodes as never);
  const script = wrapScript(pullImagesScript(spec, controlPlane)).replace(/\/run\/\S+\.sock/, `${folder}/socket`);
  await promisify(execFile)("bash", ["-c", `kubeadm() { printf '%s\\n' ${LISTED.join(" ")}; }\n${script}`]).finally(
    () => {
      server.close();
      fs.rmSync(folder, { recursive: true, force: true });
    },
  );
  return requests
    .map((body) => {
      const { length } = body;
      expect([...body.subarray(0, 9)]).toEqual([0, 0, 0, 0, length - 5, 10, length - 7, 10, length - 9]);
      return body.subarray(9).toString();
    })
    .sort();
}

test("a control plane pulls all of kubeadm's images and flannel's", async () => {
  expect(await pulled("flannel", true)).toEqual([...LISTED, ...FLANNEL_IMAGES].sort());
});

test("a worker with another pod network pulls only what it will run", async () => {
  expect(await pulled("none", false)).toEqual(FOR_ALL);
});
