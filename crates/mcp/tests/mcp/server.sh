#!/bin/sh
# An MCP server on standard streams, with a tool for each way to behave. It keeps what it hears in
# `heard`. With the argument `modern` it refuses the handshake, as servers of the 2026 protocol may.

answer() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
refuse() { printf '{"jsonrpc":"2.0","id":%s,"error":{"code":%s,"message":"%s"}}\n' "$id" "$1" "$2"; }
say() { answer '{"content":[{"type":"text","text":"'"$1"'"}]}'; }
page() { answer '{"tools":[{"name":"'"$1"'","description":"A tool.","inputSchema":{"type":"object"}}]'"$2"'}'; }

echo 'A banner, where only JSON belongs'
while read -r line; do
  printf '%s\n' "$line" >>heard
  id=${line#*\"id\":}
  id=${id%%[,\}]*}
  case $1:$line in
  modern:*'"initialize"'*) refuse -32601 'No handshake here' ;;
  *'"server/discover"'*) answer '{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"ttlMs":0,"cacheScope":"private"}' ;;
  *'"initialize"'*) answer '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"test","version":"1"}}' ;;
  endless:*'"tools/list"'*) page again ',"nextCursor":"'"$id"'"' ;;
  *'"cursor":""'*) page second ;;
  *'"tools/list"'*) page first ',"nextCursor":""' ;;
  *'"hello"'*) say 'Hello' ;;
  *'"variables"'*) env >variables && say "The token is $SERVICE_TOKEN in $REGION" ;;
  *'"fail"'*) answer '{"content":[{"type":"text","text":"No such file"}],"isError":true}' ;;
  *'"picky"'*) refuse -32602 'path is required' ;;
  *'"mixed"'*) answer '{"content":[{"type":"image","data":"AAAA","mimeType":"image/png"},{"type":"resource","resource":{"uri":"file:///a","text":"Inside"}}],"structuredContent":{"n":1}}' ;;
  *'"huge"'*) say "$(head -c 17000000 /dev/zero | tr '\0' a)" ;;
  *'"noisy"'*) head -c 20000000 /dev/zero >&2 && say 'Done' ;;
  *'"flood"'*) cat /dev/zero ;;
  *'"pester"'*) seq 100000000 | sed 's/.*/{"jsonrpc":"2.0","id":&,"method":"ping"}/' ;;
  *'"die"'*) printf '\033[31mOut of memory\n' >&2 && exit 3 ;;
  *'"spawn"'*) sleep 600 & say "$$ $!" ;;
  esac
done
echo 'input closed' >>heard
if [ "$1" = stubborn ]; then
  trap 'echo terminated >>heard; exit' TERM
  sleep 600 &
  wait
fi
