#!/usr/bin/env bash
# Installs SeaweedFS, the tests' S3, from conda-forge.

# shellcheck source=tools/lib.sh
source "$(dirname "$0")/lib.sh"

version=4.18

conda_client >/dev/null || die "install micromamba, mamba or conda, put it on PATH and try again"
install_once seaweedfs "$version" conda_create "seaweedfs=$version"
