/** A certificate and its private key, as PEM. */
export interface Certificate {
  cert: string;
  key: string;
}

const DAY = 24 * 3600 * 1000;

/** A self-signed certificate that its peers pin, good for both ends of a connection. */
export async function createCertificate(commonName: string): Promise<Certificate> {
  const { generate } = await import('selfsigned');
  const pems = await generate([{ name: 'commonName', value: commonName }], {
    keyType: 'ec',
    algorithm: 'sha256',
    // A node's clock may be behind ours.
    notBeforeDate: new Date(Date.now() - 7 * DAY),
    notAfterDate: new Date(Date.now() + 20 * 365 * DAY),
    extensions: [
      { name: 'basicConstraints', cA: true, critical: true },
      { name: 'keyUsage', digitalSignature: true, keyCertSign: true, critical: true },
      { name: 'extKeyUsage', serverAuth: true, clientAuth: true },
      { name: 'subjectAltName', altNames: [{ type: 2, value: commonName }] }
    ]
  });
  return { cert: pems.cert, key: pems.private };
}
