#!/usr/bin/env bash
# Usage: check_links.sh FOLDER
# Fails if a Markdown page in FOLDER or in its docs/ links to a file or a heading that is not there.
set -euo pipefail
cd "$1"

# Prints the anchors that GitHub gives a page's headings.
anchors() { sed -nE 's/^#+ +//p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'; }

links=0 dead=0
for page in *.md docs/*.md; do
  while IFS='#' read -r path anchor; do
    target=$page links=$((links + 1))
    [[ -z $path ]] || target=$(dirname "$page")/$path
    if [[ ! -e $target ]] || { [[ -n $anchor ]] && ! grep -qxF -- "$anchor" <<<"$(anchors "$target")"; }; then
      echo "$page has a dead link: $path${anchor:+#$anchor}" >&2
      dead=$((dead + 1))
    fi
  done < <(grep -oP '\]\(\K(?!https?:)[^) ]+(?=\))' "$page")
done
((links > 0 && dead == 0))
