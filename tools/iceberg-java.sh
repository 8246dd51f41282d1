#!/usr/bin/env bash
# Installs Iceberg's Java library.

# shellcheck source=tools/lib.sh
source "$(dirname "$0")/lib.sh"

install_jars iceberg-java
install_jars iceberg-drivers
