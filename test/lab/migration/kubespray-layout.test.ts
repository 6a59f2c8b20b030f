/** @jest-environment ./test/lab/support/in-sequence.js */
// Three control planes with etcd as a service, and a worker behind nginx, built by lab/foreign/kubespray-layout.sh.
import { operateOnKubesprayLayout } from "../support/kubespray-operations";
import { builder, cp1, cp2, cp3, Migration, serveUpstream, w1 } from "../support/migration";

const controlPlanes = [cp1, cp2, cp3];
const migration = new Migration("kubespray");

beforeAll(() => Promise.all([serveUpstream(), migration.open()]));

test("a cluster is built in Kubespray's layout", async () => {
  const CONTROL_PLANES = controlPlanes.map(({ name, address }) => `${name}=${address}`).join(" ");
  const on = builder("kubespray-layout.sh", { VERSION: "1.34.3", CONTROL_PLANES });
  await Promise.all([...controlPlanes, w1].map((host) => host.powerOn().then(() => on(host, "prepare"))));
  const certificates = await on(cp1, "make_etcd_certificates");
  await Promise.all(controlPlanes.map((host) => on(host, `start_etcd ${certificates}`)));
  const join = await on(cp1, "found");
  await Promise.all([
    on(cp2, `join_control_plane ${join}`),
    on(cp3, `join_control_plane ${join}`),
    on(w1, `join_worker ${join}`),
  ]);
  const ready = await on(
    cp1,
    "kubectl -n kube-system rollout restart daemonset/kube-proxy; for each in daemonset/kube-proxy daemonset/kube-flannel deployment/coredns; do kubectl -n kube-system rollout status $each --timeout=240s; done",
  );
  expect(ready).toContain('"coredns" successfully rolled out');
  // A flannel that started before its kube-proxy gives up after 30 s, and would pass for one that adoption restarted.
  const untilFlannelWorks = "timeout 180 sh -c 'until [ -f /run/flannel/subnet.env ]; do sleep 1; done'";
  await Promise.all([...controlPlanes, w1].map((host) => host.shell(untilFlannelWorks)));
});

operateOnKubesprayLayout(migration, controlPlanes, "1.35.12");
