#!/usr/bin/env bash
# Installs the Apache Kafka broker.

# shellcheck source=tools/lib.sh
source "$(dirname "$0")/lib.sh"

install_jars kafka
