#!/bin/sh
# {mark}
tg={program}
status=0

# The hook that was here before goes first, since it may change what is committed.
earlier="$(dirname "$0")/../"{earlier}
if [ -x "$earlier" ]; then
  "$earlier" "$@" || status=$?
fi

if [ -x "$tg" ] || tg=$(command -v tg); then
  "$tg" hook git --event {hook} "$@" || status=$?
fi
exit "$status"
