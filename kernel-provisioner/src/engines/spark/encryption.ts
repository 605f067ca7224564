/**
 * The properties that encrypt Spark's own traffic. They need `spark.authenticate`, whose secret
 * they use.
 */
export const ENCRYPTION = {
  'spark.network.crypto.enabled': 'true',
  // The first version derives no key of its own from the exchange. A Spark before 3.4.3 ignores this.
  'spark.network.crypto.authEngineVersion': '2'
};
