/** Runs a job's script in a login shell, which the user's own start-up files may derail. */
import { EXIT_STATUSES } from '../../diagnosis/stated';
import { quote } from '../../util/shell';

/**
 * The file descriptor on which the login shell gets its script. Start-up files are unlikely to use
 * so high a one.
 */
export const SCRIPT_FD = 57;

const RUN = `set +aeuvx; tether_script=$(cat <&${SCRIPT_FD}); exec ${SCRIPT_FD}<&-; eval "$tether_script"`;

/** For a trap, where the scheduler may signal only the process that it started. */
export const PASS_ON_TERM = 'tether_terminated=1; kill -TERM $tether_child 2>/dev/null';

/**
 * Defines `tether_login ARGUMENT...`, which runs the script on `SCRIPT_FD` as the process `$tether_child`.
 * The `traps` are set once that has started, so it inherits none. Bash loses the status of a
 * process that dies as a trap falls due, so they should ignore a signal that may end it, or use `PASS_ON_TERM`.
 * The start-up files get no input, so they cannot eat the script.
 * If the script was never read, they run once more with a trace, of which only the last place is told.
 */
export const loginFunction = (traps: string[]): string => `
tether_login() {
  local status place
  bash -l -c ${quote(RUN)} "$0" "$@" </dev/null &
  tether_child=$!
  ${traps.join('\n  ')}
  while kill -0 $tether_child 2>/dev/null; do wait $tether_child; done
  wait $tether_child
  status=$?
  if ((\${tether_terminated:-0} && (status < 0 || status == 127 || status == 255))); then status=143; fi
  if ((status > 128 && status < 192)) || ! read -r -u ${SCRIPT_FD} _; then return $status; fi
  place=$(PS4='+tether \${BASH_SOURCE}, line \${LINENO}: ' bash -l -x -c : 2>&1 </dev/null ${SCRIPT_FD}<&- |
    grep -v bash_logout | sed -n 's/^+*tether \\(\\/[^:]*, line [0-9]*\\): .*/\\1/p' | tail -n 1)
  echo "tether: [env-not-found] The job's login shell on $HOSTNAME ended in \${place:-a start-up file such as ~/.bashrc}." \\
    'That file must not call exit or exec in a job. Use return, or put the line under: if [[ $- == *i* ]]' >&2
  return ${EXIT_STATUSES['env-not-found']}
}
`;
