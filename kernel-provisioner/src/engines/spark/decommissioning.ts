/**
 * The properties that let a departing executor hand its blocks to the others. There are none if
 * something else keeps the shuffle data.
 */
export function decommissioning(conf: Record<string, string>): Record<string, string> {
  const isOwnShuffle =
    !('spark.shuffle.manager' in conf) && conf['spark.shuffle.service.enabled']?.trim() !== 'true';
  const isDynamic = conf['spark.dynamicAllocation.enabled']?.trim() === 'true';
  return isOwnShuffle && !isDynamic
    ? {
        'spark.decommission.enabled': 'true',
        'spark.storage.decommission.enabled': 'true',
        'spark.storage.decommission.shuffleBlocks.enabled': 'true',
        'spark.storage.decommission.rddBlocks.enabled': 'true',
        // An executor leaves only after a round of this, which is 30 s by default.
        'spark.storage.decommission.replicationReattemptInterval': '2s'
      }
    : {};
}
