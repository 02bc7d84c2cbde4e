// streaming.js PREFIX ADDRESS: HTTP/1.1 and HTTP/2 on port 8443, with PREFIX.crt and PREFIX.key.
// Its pages answer piece by piece, and some wait for a request to /release.
const crypto = require('crypto');
const fs = require('fs');
const http2 = require('http2');

const [prefix, address] = process.argv.slice(2);
const block = Buffer.alloc(1 << 16, 'x');
const sockets = new Map();
const waiting = [];
let written = 0;

const pages = {
  echo: (request, response) => { response.flushHeaders(); request.pipe(response); },
  port: (request, response) => response.end(`${request.socket.remotePort}\n`),
  fields: (request, response) => response.end(JSON.stringify(request.headers)),
  written: (request, response) => response.end(`${written}`),
  release(request, response) {
    waiting.splice(0).forEach(go => go());
    response.end();
  },
  events(request, response) {
    response.writeHead(200, {'content-type': 'text/event-stream'});
    response.write('data: first\n\n');
    waiting.push(() => response.end('data: second\n\n'));
  },
  // Reads nothing until it is released, and then gives the body's SHA-256.
  sink(request, response) {
    const hash = crypto.createHash('sha256');
    waiting.push(() => request.on('data', piece => hash.update(piece))
      .on('end', () => response.end(hash.digest('hex'))));
  },
  // 64 MiB, as fast as they are taken.
  flood(request, response) {
    written = 0;
    (function more() {
      while (written < 64 << 20) {
        written += block.length;
        if (!response.write(block)) return response.once('drain', more);
      }
      response.end();
    })();
  },
  trailers(request, response) {
    response.addTrailers({'x-outcome': 'fine'});
    response.end('body');
  },
  cut: (request, response) => response.write('half', () => request.stream.destroy(new Error())),
  hangup: request => sockets.get(request.socket.remotePort).destroy(),
  goaway(request, response) {
    request.stream.session.goaway();
    response.end('last');
  },
};

const options = {cert: fs.readFileSync(`${prefix}.crt`), key: fs.readFileSync(`${prefix}.key`)};
const server = http2.createSecureServer({...options, allowHTTP1: true}, (request, response) => {
  request.on('error', () => {});
  response.on('error', () => {});
  pages[request.url.slice(1)](request, response);
});
server.on('connection', socket => sockets.set(socket.remotePort, socket));
server.on('upgrade', (request, socket) => {
  socket.on('error', () => {});
  socket.write('HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\n' +
               'Upgrade: websocket\r\n\r\ngreetings\n');
  socket.pipe(socket);
});
server.listen(8443, address);
