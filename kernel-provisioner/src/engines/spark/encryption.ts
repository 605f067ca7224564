/** Encrypts what Spark's processes send each other. It needs `spark.authenticate`, whose secret it uses. */
export const ENCRYPTION = {
  'spark.network.crypto.enabled': 'true',
  // The first version derives no key of its own from the exchange. A Spark before 3.4.3 ignores this.
  'spark.network.crypto.authEngineVersion': '2'
};
