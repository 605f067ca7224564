import { outgoing, relocated, relocatedPage } from './engine-pages';

test("nothing of Jupyter's login goes to the cluster, over HTTP or a websocket", () => {
  const sent = outgoing({
    method: 'GET',
    url: '/kernels/k/pages/status/ws?token=SECRET&a=b?c&_xsrf=SECRET',
    headers: {
      authorization: 'token SECRET',
      cookie: 'id=SECRET',
      'x-xsrftoken': 'SECRET',
      referer: 'http://hub/?token=SECRET',
      'x-forwarded-access-token': 'SECRET',
      upgrade: 'websocket',
      'sec-websocket-protocol': 'bokeh, v1.token.websocket.jupyter.org.SECRET'
    }
  });
  expect(JSON.stringify(sent)).not.toContain('SECRET');
  expect(sent).toMatchObject({
    path: '/status/ws?a=b?c',
    headers: { 'sec-websocket-protocol': 'bokeh' }
  });
});

test.each([
  ['http://localhost/jobs/', '/base/k/jobs/'],
  ['/status', '/base/k/status'],
  ['http://localhost:80/base/k/jobs/', '/base/k/jobs/'],
  ['status', 'status']
])('a redirect to %s leads to %s', (location, expected) => {
  expect(relocated(location, '/base/k')).toBe(expected);
});

test("a web app's links to its root lead under the prefix, and no others change", () => {
  const others = '<a href="//host/a"><img src="b.png"><a href="/p/c"> src=/d';
  expect(relocatedPage(`<script src="/static/x.js?v=1"><a HREF='/'>${others}`, '/p')).toBe(
    `<script src="/p/static/x.js?v=1"><a HREF='/p/'>${others}`
  );
});
