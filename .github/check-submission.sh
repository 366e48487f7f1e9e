#!/usr/bin/env bash
# Verifies the results that the checkout in submitted/ adds to the commit $BASE, or changes.
set -euo pipefail

refuse() {
    echo "::error::$1"
    exit 1
}

changes=$(mktemp)
git -C submitted diff --name-only --no-renames -z "$BASE...HEAD" >"$changes"
folders=()
while IFS= read -r -d '' file; do
    if [ "$file" = leaderboard/verified.json ] && [ "$FROM_A_FORK" = true ]; then
        refuse "Only maintainers write leaderboard/verified.json."
    elif [[ $file == leaderboard/results/* && -e submitted/$file ]]; then
        folders+=("$(dirname "submitted/$file")")
    fi
done <"$changes"
if [ -n "$(find submitted/leaderboard -type l)" ]; then
    refuse "A result holds no links."
fi

status=0
if [ ${#folders[@]} -gt 0 ]; then
    biobench verify --strict "${folders[@]}" || status=$?
fi
case $status in
    0) echo rerun=true >>"$GITHUB_OUTPUT" ;;
    3) echo rerun=false >>"$GITHUB_OUTPUT" ;;
    *) exit "$status" ;;
esac
