# The first process of a simulated boot. When its input closes it ends, and the kernel ends the rest.
cd /root || exit
while read -r verb id status; do
  case $verb in
    run)
      (
        bash -c "$(<"/sim/in/$id.command")" <"/sim/in/$id.input" >"/sim/out/$id.output" 2>"/sim/out/$id.errors"
        echo "ended $id $?"
      ) &
      ;;
    answer) echo "$status" 1<>"/sim/out/$id.fifo" ;;
  esac
done
