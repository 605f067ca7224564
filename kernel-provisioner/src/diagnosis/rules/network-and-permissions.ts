/** What a node's network and files keep a job from doing. */
import type { Rule } from './rule';

/** The rules for network errors, ports in use and denied permissions. */
export const NETWORK_AND_PERMISSIONS: Rule[] = [
  {
    cause: 'network',
    hint: 'The program listens on an address that the node does not have. Set "interface" to one that `ip address` shows there.',
    proof: [
      "{Cannot|Can't} assign requested address",
      'is not a valid network interface',
      "doesn't have an IPv4 address"
    ]
  },
  {
    cause: 'port-in-use',
    proof: [
      "Service '*' failed after *retries",
      'Could not bind socket to random port',
      'no available port could be found',
      'because port *is not available',
      'Required ports are in use',
      'cannot listen to port',
      'port forwarding failed for listen port'
    ],
    suspicion: ['{Address already in use|Address in use|EADDRINUSE}', 'port *is already in use']
  },
  {
    cause: 'network',
    suspicion: [
      '{UnknownHostException|UnresolvedAddressException|socket.gaierror}',
      '{Name or service not known|Temporary failure in name resolution|Could not resolve host}',
      'nodename nor servname provided',
      "Can't find an address, check slurm.conf",
      '{Network is unreachable|HTTP 000 CONNECTION FAILED|ProxyError}'
    ],
    symptom: [
      '{No route to host|NoRouteToHostException|ConnectTimeoutException|ConnectTimeoutError}',
      'Timed out {trying to connect|connecting|during handshake while connecting}',
      'Connection {refused|timed out}',
      '{ConnectionRefusedError|Connect call failed}',
      '{Failed|Unable} to connect to',
      'Retrying connect to server',
      '{Communication connection failure|Connection broken: IncompleteRead}',
      'Timed out waiting for a node assignment',
      'Slurmd could not connect IO'
    ]
  },
  {
    cause: 'permission',
    proof: [
      'should be writable',
      '{AccessControlException|AuthorizationException|AccessDeniedException}',
      'Permission denied: user=',
      'is not {allowed to impersonate|whitelisted}',
      'on HDFS should be writable',
      'error=13, Permission denied',
      '{PermissionError|NotWritableError|Permissions assignment failed}',
      'execve(): *Permission denied',
      'Access denied by pam_slurm',
      'TERM_CWD_NOTEXIST'
    ],
    suspicion: [
      '{Permission denied|Operation not permitted|Read-only file system}',
      'sudo: *{password is required|not in the sudoers|no tty present|must have a tty}',
      'is not allowed to execute'
    ]
  }
];
