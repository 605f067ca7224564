import { profileWith } from '../kernels/state/testing';
import { Redactor } from './redact';

const SECRET = 'hunter2hunter2';

test.each([
  `AWS_SECRET_ACCESS_KEY=${SECRET}`,
  `--conf spark.hadoop.fs.s3a.secret.key=${SECRET} --verbose`,
  `{"password": "${SECRET}"}`,
  `http://localhost:8888/lab?token=${SECRET}`,
  `https://me:${SECRET}@mirror.example.org/simple`,
  `Authorization: Bearer ${SECRET}`,
  `--password ${SECRET}`,
  `-----BEGIN RSA PRIVATE KEY-----\n${SECRET}\n-----END RSA PRIVATE KEY-----`
])('%s loses its secret', line => {
  expect(new Redactor().text(line)).not.toContain(SECRET);
});

test.each([
  { environment: { variables: { INNOCENT: SECRET } } },
  { environment: { setup: `export MY_TOKEN='${SECRET}'` } },
  { spark: { conf: { 'spark.executorEnv.X': SECRET } } },
  { dask: { config: { gateway: { auth: [SECRET] } } } }
])('what %j holds goes from the profile and from logs', settings => {
  const redactor = new Redactor();
  expect(JSON.stringify(redactor.profile(profileWith(settings)))).not.toContain(SECRET);
  expect(redactor.text(`+ echo ${SECRET}`)).toBe('+ echo [removed]');
});

test('what a help desk needs stays', () => {
  const redactor = new Redactor();
  const profile = profileWith({
    queue: 'normal',
    environment: { variables: { JAVA_HOME: '/opt/jdk-17' } }
  });
  expect(redactor.profile(profile)).toEqual(profile);
  const line = "KeyError: 'amount' in /opt/jdk-17, on node3";
  expect(redactor.text(line)).toBe(line);
});
