// A site's own DNS server, which knows one name. Usage: site-dns.ts ADDRESS NAME ITS-ADDRESS
import { createSocket } from "node:dgram";
import { decode, encode } from "dns-packet";

const [address, name = "", data = ""] = process.argv.slice(2);
const NO_SUCH_DOMAIN = 3;

const socket = createSocket("udp4").bind(53, address);
socket.on("message", (message, client) => {
  const { id, questions = [] } = decode(message);
  const isKnown = questions[0]?.name === name;
  const answers = isKnown && questions[0]?.type === "A" ? [{ type: "A" as const, name, data }] : [];
  const flags = 0x180 | (isKnown ? 0 : NO_SUCH_DOMAIN);
  socket.send(encode({ type: "response", id, flags, questions, answers }), client.port, client.address);
});
