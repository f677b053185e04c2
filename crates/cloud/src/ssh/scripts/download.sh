# Arguments: boot ID, the file to make, and for an OCI image its registry, repository and reference.
# Input: the URL, or the registry's token.
expect_rescue "$1"
claim_job download
file=$2 registry=${3-} repository=${4-} reference=${5-}
receive_value secret

# A line of curl's configuration, which keeps its value off the command line.
setting() {
  local value=${2//\\/\\\\}
  value=${value//[$'\r\n']/}
  printf '%s = "%s"\n' "$1" "${value//\"/\\\"}"
}

# Arguments: what is fetched, the file, the settings. curl's own words are not passed on: they quote the URL.
fetch() {
  local code status=0
  code=$(curl --config - --silent --fail --location --globoff --proto =http,https --connect-timeout 30 \
    --retry 5 --retry-delay 2 --retry-connrefused --speed-limit 10000 --speed-time 60 \
    --write-out '%{http_code}' --output "$2" <<<"$3") || status=$?
  [[ $code == 2?? || $code == 000 || ! $code ]] || fail "the request for $1 was answered with HTTP status $code"
  ((status == 0)) || fail "the request for $1 failed with curl's exit code $status"
}

# Sets `login` to the settings that the registry wants.
log_in() {
  local token
  login=
  if [[ $secret == *:* ]]; then
    fetch "a token" "$job.token" \
      "$(setting user "$secret"; setting url "https://$registry/token?scope=repository:$repository:pull")"
    token=$(jq -er '.token // .access_token' "$job.token") || fail "the registry gave no token"
  elif [[ $secret ]]; then
    token=$(printf %s "$secret" | base64 -w 0)
  else
    return 0
  fi
  login=$(setting header "Authorization: Bearer $token")
}

fetch_layer() {
  local digest base=https://$registry/v2/$repository
  log_in
  fetch "the manifest" "$job.manifest" "$(
    echo "$login"
    setting header "Accept: application/vnd.oci.image.manifest.v1+json"
    setting url "$base/manifests/$reference"
  )"
  digest=$(jq -r '.layers[0].digest' "$job.manifest") || true
  [[ $digest =~ ^sha256:[0-9a-f]{64}$ ]] || fail "the manifest names no layer with a SHA-256 digest"
  fetch "the image" "$file.part" "$(echo "$login"; setting url "$base/blobs/$digest")"
  [[ sha256:$(sha256sum <"$file.part") == "$digest "* ]] || fail "the image does not match its digest $digest"
}

work() {
  if [[ $registry ]]; then fetch_layer; else fetch "the image" "$file.part" "$(setting url "$secret")"; fi
  mv -f "$file.part" "$file"
}
detach
