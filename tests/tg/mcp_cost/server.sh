#!/usr/bin/env bash
# An MCP server with two pages of tools, which behaves as its first argument says.
mode=$1
echo $$ >>"$HOME/pids"
printf '%s\n' "${@:2}" "${GIVEN-}" >"$HOME/$mode.seen"
case $mode in
  crash) printf 'Error: bad token %s\n    at main\n' "$GIVEN" >&2 && exit 3 ;;
  noisy) echo "Listening with $GIVEN" ;;
  hang | stay)
    trap '' TERM
    sleep 600 &
    echo $! >>"$HOME/pids"
    ;;
esac
[ "$mode" = hang ] && wait

tool() { printf '{"name":"%s","description":"%s","inputSchema":{"type":"object"}}' "$1" "$2"; }
while read -r line; do
  [[ $line =~ \"id\":([0-9]+) ]] || continue
  key=result
  case $mode:$line in
    stateless:*'"initialize"'*) key=error value='{"code":-32601,"message":"No such method"}' ;;
    *'"initialize"'*)
      echo '{"jsonrpc":"2.0","id":"p","method":"ping"}'
      read -r _
      value='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}'
      ;;
    circle:*) value='{"tools":[],"nextCursor":"again"}' ;;
    *'"cursor":"next"'*) value="{\"tools\":[$(tool heavy "$(seq -s ' ' 900)")]}" ;;
    *) value="{\"tools\":[$(tool light Small)],\"nextCursor\":\"next\"}" ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":${BASH_REMATCH[1]},\"$key\":$value}"
done
wait
