# Arguments: boot ID, a program's digest, and "send" if the program follows on standard input.
expect_rescue "$1"
mkdir -p "$state"
if [[ ${3-} == send ]]; then receive_file "$state/$2"; fi
if [[ -e $state/$2 ]]; then emit present yes; fi
