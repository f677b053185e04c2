# Arguments: boot ID, the uploaded program's digest, its name.
expect_rescue "$1"
claim_job pre-provision
program=/root/$3
cp -f "$state/$2" "$program"

work() { "$program" >"$job.log" 2>&1 || fail "it ended with exit code $? (see $job.log on the server)"; }
detach
