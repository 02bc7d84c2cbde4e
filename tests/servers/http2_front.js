// http2_front.js FOLDER ADDRESS: offers the package registries over HTTP/2 too, on port 8443.
const fs = require('fs');
const http = require('http');
const http2 = require('http2');

const [folder, address] = process.argv.slice(2);
const tls = { key: fs.readFileSync(`${folder}/server.key`), cert: fs.readFileSync(`${folder}/server.crt`) };

http2.createSecureServer({ ...tls, allowHTTP1: true }, (request, response) => {
  const host = (request.headers[':authority'] ?? request.headers.host).split(':')[0];
  const options = { host: address, method: request.method, path: request.url, headers: { host } };
  http.request(options, (reply) => reply.pipe(response.writeHead(reply.statusCode))).end();
}).listen(8443, address);
