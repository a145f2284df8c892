#!/bin/sh
# Starts gopls's MCP mode offline, on an empty module. Argument: a scratch folder.
# Go's telemetry is turned off by a file, not by a variable.
set -eu
home=$(cd "$(dirname "$0")" && pwd)
cd "$1"
mkdir -p config/go/telemetry
[ -e config/go/telemetry/mode ] || echo off >config/go/telemetry/mode
[ -e go.mod ] || echo "module example.invalid/empty" >go.mod
export HOME="$PWD" XDG_CONFIG_HOME="$PWD/config" XDG_CACHE_HOME="$PWD/cache" PATH="$home/bin:$PATH"
export GOPROXY=off GOSUMDB=off GOTOOLCHAIN=local GOVULNDB=http://127.0.0.1:9
exec gopls mcp
