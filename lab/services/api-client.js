// Opens a new connection to the API four times a second, and prints the time and verdict of each request.
// Arguments: the URL, and a folder with ca, cert and key.
/* global AbortSignal, setInterval */
const fs = require("node:fs");
const https = require("node:https");

const [url, folder] = process.argv.slice(2);
const [ca, cert, key] = ["ca", "cert", "key"].map((name) => fs.readFileSync(`${folder}/${name}`));

setInterval(() => {
  const options = { ca, cert, key, agent: false, servername: "kubernetes", signal: AbortSignal.timeout(10_000) };
  https
    .get(`${url}/api/v1/namespaces/default`, options, (response) =>
      console.log(Date.now(), response.resume().statusCode),
    )
    .on("error", (error) => console.log(Date.now(), error.code));
}, 250);
