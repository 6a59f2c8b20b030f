// The lab's stand-in for the internet. Usage: upstream-server.ts LAB_FOLDER ADDRESS
//   port 80    files, as a mirror, in IPv6 too: /UPSTREAM-HOST/PATH. /cut is a download that breaks off.
//   port 5001  the registry again, for bearer tokens alone, as Quay is. /token gives one for the login node:token-only.
//   port 3128  an HTTP proxy. It connects nowhere: it answers for upstream's names itself, with the lab's certificate.
import * as fs from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import * as path from "node:path";

const [folder = "", address = ""] = process.argv.slice(2);

function serveFile(urlPath: string, response: http.ServerResponse): void {
  const file = path.join(folder, "www", path.resolve("/", decodeURIComponent(urlPath)));
  const stat = fs.statSync(file, { throwIfNoEntry: false });
  if (stat?.isFile()) fs.createReadStream(file).pipe(response.writeHead(200, { "content-length": stat.size }));
  else response.writeHead(404).end();
}

function serveAsUpstream(request: http.IncomingMessage, response: http.ServerResponse): void {
  const host = (request.headers.host ?? "").replace("registry-1.docker.io", "docker.io");
  const url = request.url ?? "/";
  console.log(`proxy https://${host}${url}`);
  if (!url.startsWith("/v2/")) return serveFile(`/${host}${url}`, response);
  relayToRegistry(request, response, url.replace("/v2/", `/v2/${host}/`));
}

function relayToRegistry(
  { method, headers }: http.IncomingMessage,
  response: http.ServerResponse,
  urlPath: string,
): void {
  http
    .request({ host: address, port: 5000, path: urlPath, method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
    )
    .on("error", () => response.destroy())
    .end();
}

const read = (name: string): Buffer => fs.readFileSync(path.join(folder, name));
const upstream = https.createServer({ key: read("upstream.key"), cert: read("upstream.crt") }, serveAsUpstream);

http
  .createServer((request, response) => {
    console.log(`proxy ${request.url ?? ""}`);
    serveFile(new URL(request.url ?? "/", `http://${address}`).pathname, response);
  })
  .on("connect", (_request, socket) => {
    socket.on("error", () => undefined).write("HTTP/1.1 200 Connection established\r\n\r\n");
    upstream.emit("connection", socket);
  })
  .listen(3128, address);

const TOKEN = "lab-token";

http
  .createServer((request, response) => {
    const { url = "/", headers } = request;
    if (url.startsWith("/token")) {
      const isKnown = request.method === "GET" && headers.authorization === `Basic ${btoa("node:token-only")}`;
      response.writeHead(isKnown ? 200 : 401).end(JSON.stringify(isKnown ? { token: TOKEN } : {}));
    } else if (headers.authorization === `Bearer ${TOKEN}`) relayToRegistry(request, response, url);
    else
      response
        .writeHead(401, { "www-authenticate": `Bearer realm="http://${address}:5001/token",service="lab"` })
        .end();
  })
  .listen(5001, address);

function serveCutShort(response: http.ServerResponse): void {
  response.writeHead(200, { "content-length": 2 ** 20 }).write(Buffer.alloc(1024), () => response.destroy());
}

http
  .createServer((request, response) =>
    request.url === "/cut" ? serveCutShort(response) : serveFile(request.url ?? "/", response),
  )
  .listen(80);
