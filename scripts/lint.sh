#!/usr/bin/env bash
# usage: lint.sh LINTER
# Runs one linter over all the files of its kind, committed or not.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$ROOT"
PATH=$ROOT/e2e/node_modules/.bin:$PATH

# find_sources PATTERN...: fills $sources.
find_sources() {
  local file
  sources=()
  while IFS= read -r -d '' file; do
    if [[ -e $file ]]; then sources+=("$file"); fi
  done < <(git ls-files -z --cached --others --exclude-standard -- "$@")
  ((${#sources[@]})) || die "git lists no file that matches $*"
}

case ${1-} in
  clang-format)
    find_sources '*.cc' '*.h'
    clang-format-16 --dry-run --Werror "${sources[@]}"
    ;;
  shellcheck)
    find_sources '*.sh' dev .ci/run
    shellcheck --external-sources "${sources[@]}"
    ;;
  prettier)
    find_sources '*.mjs' '*.json'
    prettier --check --log-level=warn "${sources[@]}"
    ;;
  eslint)
    find_sources '*.mjs'
    eslint --config e2e/eslint.config.mjs --max-warnings=0 "${sources[@]}"
    ;;
  tsc) tsc --project e2e ;;
  ruff)
    find_sources '*.py'
    ruff=(e2e/features/clients/tools.sh ruff --config e2e/ruff.toml)
    "${ruff[@]}" check --no-cache "${sources[@]}"
    "${ruff[@]}" format --no-cache --diff "${sources[@]}"
    ;;
  helm) e2e/cluster/cluster.sh tool helm lint --strict --set insecure=true charts/tidings ;;
  *) die "usage: lint.sh clang-format|shellcheck|prettier|eslint|tsc|ruff|helm" ;;
esac
