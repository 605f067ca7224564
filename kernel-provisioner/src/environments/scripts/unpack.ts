/** The part of a job's script that gets a shipped environment onto the node. */
import type { Shipment } from '../../model/shipment';
import { quote } from '../../util/shell';
import type { Credentials } from './credentials';

/**
 * A node keeps the archive, which is one file that can be verified. Each job unpacks its own copy,
 * since a cleaner of /tmp would take files out of a shared one.
 */
const HELPERS = `
tether_holds() { [ "$(sha256sum 2>/dev/null <"$1")" = "$tether_digest  -" ]; } 2>/dev/null

tether_download() {
  local address draft said
  command -v curl >/dev/null ||
    tether_fail missing-package "$HOSTNAME has no curl, which it needs to fetch the environment. Put an archive where it can read it, and name that in environment.ship."
  draft=$(mktemp "$1.XXXXXX") || return
  for address in "\${tether_addresses[@]}"; do
    said=$(curl -q --silent --show-error --fail --noproxy '*' --connect-timeout 5 --speed-time 60 \\
      --cacert "$TETHER_UNPACKED/service.pem" --resolve "tether:$tether_port:$address" --output "$draft" \\
      --config - 2>&1 <<<"$tether_request") && tether_holds "$draft" && mv "$draft" "$1" && return
    echo "From $address: \${said:-the archive has changed since the launch}"
  done
  rm -f "$draft"
  tether_fail network "$HOSTNAME could not fetch the environment from Jupyter's host. See the job log."
}

tether_unpack() {
  local parent=\${1:-\${TMPDIR:-/tmp}} archive=$2 format=$3 kept
  mkdir -p "$parent" && TETHER_UNPACKED=$(mktemp -d "$parent/tether-XXXXXXXX") ||
    tether_fail permission "$HOSTNAME cannot write to $parent. Change scratch in the profile."
  export TETHER_UNPACKED
  trap 'rm -rf "$TETHER_UNPACKED"' EXIT
  kept=$parent/tether-archives-$UID
  mkdir -m 700 "$kept" 2>/dev/null
  [ -O "$kept" ] && [ ! -L "$kept" ] || kept=$TETHER_UNPACKED
  if ! tether_holds "$archive"; then
    archive=$kept/$tether_digest
    touch -c "$archive"
    find "$kept" -maxdepth 1 -type f -mtime +7 -delete
    if ! tether_holds "$archive"; then
      echo "$HOSTNAME is fetching the environment."
      printf '%s' "$tether_certificate" >"$TETHER_UNPACKED/service.pem"
      tether_download "$archive"
    fi
  fi
  tether_shipped=$TETHER_UNPACKED/environment
  mkdir "$tether_shipped" && case $format in
    zip) unzip -q "$archive" -d "$tether_shipped" && chmod -R u+rwx "$tether_shipped" ;;
    *) tar -xf "$archive" -C "$tether_shipped" ;;
  esac || tether_fail disk-full "$HOSTNAME could not unpack the environment in $parent; see the job log. Set scratch to a folder with room."
}
`;

/**
 * Bash that fetches and unpacks the archive into `$tether_shipped`, unless the scheduler has.
 * `scratch` is a shell word.
 */
export function unpackLines(
  { file, digest, format }: Shipment,
  { kernel, secret, endpoint }: Credentials,
  scratch: string
): string[] {
  const request = [
    `url = "https://tether:${endpoint.port}/environments/${kernel}"`,
    `header = "Authorization: Bearer ${secret}"`
  ].join('\n');
  const addresses = endpoint.addresses.map(address =>
    quote(address.includes(':') ? `[${address}]` : address)
  );
  return [
    HELPERS,
    `tether_digest=${digest} tether_port=${endpoint.port} tether_addresses=(${addresses.join(' ')})`,
    `tether_certificate=${quote(endpoint.certificate)} tether_request=${quote(request)}`,
    `[ -n "$tether_shipped" ] || tether_unpack ${scratch} ${quote(file)} ${format}`
  ];
}
