// terminated.js SCENE VERSION: plays one scene against tests/servers/streaming.js, over HTTP/1.1 or
// HTTP/2, and fails unless all goes as it should.
const assert = require('assert').strict;
const crypto = require('crypto');
const {once} = require('events');
const http2 = require('http2');
const https = require('https');
const {text} = require('stream/consumers');
const {setTimeout: delay} = require('timers/promises');

const ORIGIN = 'https://ok.test:8443';
const [scene, version] = process.argv.slice(2);
const session = version === '2' ? http2.connect(ORIGIN) : null;
const agent = new https.Agent({keepAlive: true});

// Returns the stream for the request's body, and a promise of the response.
function open(method, path, headers = {}) {
  if (session) {
    const out = session.request({':method': method, ':path': path, ...headers});
    return [out, once(out, 'response').then(([head]) => ({status: head[':status'], body: out}))];
  }
  const out = https.request(ORIGIN + path, {method, headers, agent});
  out.flushHeaders();
  return [out, once(out, 'response').then(([body]) => ({status: body.statusCode, body}))];
}

function begin(path, headers) {
  const [out, response] = open('GET', path, headers);
  out.end();
  return response;
}

async function get(path, headers) {
  const {status, body} = await begin(path, headers);
  return {status, text: await text(body)};
}

async function next(stream) {
  return String((await stream[Symbol.asyncIterator]().next()).value);
}

// Returns a count once it has stopped growing.
async function settled(count) {
  for (let before = -1; ; await delay(150)) {
    const now = await count();
    if (now === before) return now;
    before = now;
  }
}

const scenes = {
  async events() {
    const {body} = await begin('/events');
    assert.equal(await next(body), 'data: first\n\n');
    await get('/release');
    assert.equal(await text(body), 'data: second\n\n');
  },
  async duplex() {
    const [out, response] = open('POST', '/echo');
    out.write('one');
    const {body} = await response;
    assert.equal(await next(body), 'one');
    out.write('two');
    assert.equal(await next(body), 'two');
    out.end();
    assert.equal(await text(body), '');
  },
  async upload() {
    const [out, response] = open('POST', '/sink');
    const hash = crypto.createHash('sha256');
    const block = crypto.randomBytes(1 << 16);
    let sent = 0;
    (async () => {
      for (; sent < 64 << 20; sent += block.length) {
        hash.update(block);
        if (!out.write(block)) await once(out, 'drain');
      }
      out.end();
    })();
    await settled(() => sent);
    assert(sent < 48 << 20, `${sent} bytes were taken for a server that reads none`);
    let answer;
    response.then(given => { answer = given; });
    while (!answer) await get('/release').then(() => delay(20));
    assert.equal(await text(answer.body), hash.digest('hex'));
  },
  async download() {
    const {body} = await begin('/flood');
    const written = await settled(async () => Number((await get('/written')).text));
    assert(written < 48 << 20, `${written} bytes were taken for a client that reads none`);
    let size = 0;
    for await (const piece of body) size += piece.length;
    assert.equal(size, 64 << 20);
  },
  async reuse() {
    assert.equal((await get('/port')).text, (await get('/port')).text);
  },
  async judged() {
    const denied = await get('/private?key=hunter2');
    assert.equal(denied.status, 403);
    assert.match(denied.text, /deniedRequests/);
    assert.equal((await get('/port', {[session ? ':authority' : 'host']: 'ok.test:80'})).status, 403);
    const fields = await get('/fields', {'x-http-method-override': 'DELETE', 'x-kept': 'yes'});
    assert.match(fields.text, /x-kept/);
    assert.doesNotMatch(fields.text, /DELETE/);
  },
  async head_limit() {
    const fields = count => Object.fromEntries([...Array(count).keys()].map(i => [`x-${i}`, 'y']));
    assert.equal((await get('/port', fields(100))).status, 200);
    assert.equal((await get('/port', fields(300))).status, 431);
  },
  async websocket() {
    const headers = {connection: 'Upgrade', upgrade: 'websocket'};
    const [, socket, early] = await once(https.get(`${ORIGIN}/socket`, {headers}), 'upgrade');
    socket.end('ping');
    assert.equal(early + await text(socket), 'greetings\nping');
  },
  async trailers() {
    const {body} = await begin('/trailers');
    const [[trailers], content] = await Promise.all([once(body, 'trailers'), text(body)]);
    assert.deepEqual([content, trailers['x-outcome']], ['body', 'fine']);
  },
  async cut() {
    await assert.rejects(get('/cut'), /NGHTTP2_INTERNAL_ERROR/);
    assert.equal((await get('/port')).status, 200);
  },
  async goaway() {
    const [, last] = await Promise.all([once(session, 'goaway'), get('/goaway')]);
    assert.equal(last.text, 'last');
  },
  async lost() {
    assert.equal((await get('/hangup')).status, 502);
    assert.equal((await get('/port')).status, 200);
  },
  // A client that assumes a higher limit, and sends before it has been told otherwise.
  async excess() {
    const eager = http2.connect(ORIGIN, {peerMaxConcurrentStreams: 200});
    const outcomes = await Promise.all(Array.from({length: 110}, () => new Promise(resolve => {
      const stream = eager.request({':path': '/events'});
      stream.on('response', () => resolve('served')).on('error', () => resolve(stream.rstCode));
    })));
    assert.deepEqual(outcomes, [...Array(100).fill('served'),
                                ...Array(10).fill(http2.constants.NGHTTP2_REFUSED_STREAM)]);
  },
  async many() {
    await get('/port');
    assert.equal(session.remoteSettings.maxConcurrentStreams, 100);
    const answers = await Promise.all(Array.from({length: 300}, () => get('/port')));
    assert.equal(new Set(answers.map(answer => answer.status + answer.text)).size, 1);
    assert.equal(answers[0].status, 200);
  },
};

setTimeout(() => assert.fail('the scene did not end'), 100000);
scenes[scene]().then(() => { console.log('done'); process.exit(0); });
