#!/usr/bin/env bash
# Measures this machine's device, and opens or updates a PR with what changed. README.md says how to schedule it.
#
# The machine runs only this copy of the script and the packages that its owner installed. What is fetched from GitHub
# is read as data, so no PR runs code here, even after it is merged.
set -euo pipefail

device=${MATRIX_DEVICE:-npu:all}
# The prefix keeps a mistaken name from overwriting one of your own branches.
branch=matrix/${MATRIX_NAME:-update}
title='Update the support matrix'
committer=measure@support-matrix.invalid
pulls='repos/{owner}/{repo}/pulls'

fail() {
  echo "measure.sh: $*" >&2
  exit 2
}

# Prints the file to source before probing, or nothing if there is no need for one.
environment_file() {
  local file
  if [[ -n ${MATRIX_SET_ENV:-} ]]; then
    [[ -f $MATRIX_SET_ENV && -r $MATRIX_SET_ENV ]] || fail "cannot read MATRIX_SET_ENV, which is $MATRIX_SET_ENV."
    realpath --no-symlinks "$MATRIX_SET_ENV"
  elif [[ $device == npu* && -z ${ASCEND_HOME_PATH:-} ]]; then
    for file in {"$HOME",/usr/local}/Ascend/{cann,ascend-toolkit}/set_env.sh; do
      if [[ -r $file ]]; then
        echo "$file"
        return
      fi
    done
    fail "CANN's set_env.sh was not found. Set MATRIX_SET_ENV to its path."
  fi
}

# Vendors' scripts read unset variables and run commands that fail. In a function, they do not see our arguments.
load_environment() {
  set +eu
  # shellcheck source=/dev/null
  source "$set_env"
  set -eu
}

# This is a subshell, so that the vendor's libraries are not loaded into git and gh.
probe() (
  if [[ -n $set_env ]]; then load_environment; fi
  python3 -m matrix.probe "$@"
)

in_clone() {
  git -C fetched-clone "$@"
}

# Sets `number` to the open PR's, if there is one, and stops if replacing that PR would lose somebody's work.
find_pull_request() {
  local committers
  in_clone fetch --quiet --prune origin
  # `gh pr list --head` would also match a fork's branch of the same name.
  number=$(gh api "$pulls?state=open&head={owner}:$branch" --jq '.[0].number // empty')
  if [[ -n $number ]]; then
    committers=$(in_clone log --no-merges --format=%ce "origin/$base..origin/$branch")
    if [[ -n $committers ]] && grep -qvxF "$committer" <<<"$committers"; then
      fail "PR $number has commits that this script did not make. Merge or close it first."
    fi
  fi
}

for option in "$@"; do
  case ${option%%=*} in
    --device) fail "set MATRIX_DEVICE in place of --device." ;;
    --data | --out | --shard) fail "$option would keep the results out of the PR." ;;
  esac
done
[[ $branch =~ ^matrix/[A-Za-z0-9_-]+$ ]] || fail "MATRIX_NAME may hold only letters, digits, - and _."
for program in git gh flock python3; do
  command -v "$program" >/dev/null || fail "$program is not on the PATH, which is $PATH."
done
set_env=$(environment_file)

cd "$(dirname "${BASH_SOURCE[0]}")"
GH_REPO=$(git remote get-url origin) || fail "run this from a clone of the repository on GitHub."
export GH_REPO GIT_TERMINAL_PROMPT=0
mkdir -p ".cache/$branch"
# Python imports from the current folder, so it is never started inside the fetched clone.
cd ".cache/$branch"
exec 9>lock
flock --nonblock 9 || fail "an earlier measurement is still running."
rm -rf fetched-clone data-before
# A symbolic link in the repository could otherwise send a write to any file on this machine.
git clone --quiet --config core.symlinks=false "$GH_REPO" fetched-clone
base=$(in_clone symbolic-ref --short HEAD)

# Probing can take hours, so find out now if its result could not be proposed.
find_pull_request
in_clone push --quiet --dry-run --force origin "HEAD:refs/heads/$branch"

probe "$@" --device "$device" --data fetched-clone/data

# The default branch may have moved meanwhile. Put the measured files on its newest commit, so that the PR merges.
in_clone add data
in_clone diff --cached --name-only --no-renames -z >measured-files
measured=$(in_clone write-tree)
find_pull_request
in_clone reset --quiet --hard "origin/$base"
cp -R fetched-clone/data data-before
xargs -0 --no-run-if-empty git -C fetched-clone checkout --quiet "$measured" -- <measured-files

if in_clone diff --cached --quiet; then
  echo "Nothing differs from $base."
  if [[ -n $number ]]; then
    gh api --method PATCH "$pulls/$number" -f state=closed --jq '"Closed " + .html_url'
  fi
  exit 0
fi

python3 -m matrix render --data fetched-clone/data --site fetched-clone/site_src
python3 -m matrix diff data-before fetched-clone/data >changes.md
in_clone add data site_src
GIT_AUTHOR_NAME=measure.sh GIT_AUTHOR_EMAIL=$committer GIT_COMMITTER_NAME=measure.sh GIT_COMMITTER_EMAIL=$committer \
  in_clone commit --quiet --message "$title"
in_clone push --quiet --force-with-lease origin "HEAD:refs/heads/$branch"
# `gh pr edit` asks for project and team data, which a token for one repository may not read.
if [[ -n $number ]]; then
  gh api --method PATCH "$pulls/$number" -F body=@changes.md --jq '"Updated " + .html_url'
else
  gh api --method POST "$pulls" -f "title=$title" -f "head=$branch" -f "base=$base" -F body=@changes.md \
    --jq '"Opened " + .html_url'
fi
