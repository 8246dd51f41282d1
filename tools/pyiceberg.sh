#!/usr/bin/env bash
# Installs PyIceberg.

# shellcheck source=tools/lib.sh
source "$(dirname "$0")/lib.sh"

install_venv pyiceberg
