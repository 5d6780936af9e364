#!/bin/sh
# Made the other files here: make.sh VITRO TINY_MODEL, with both programs built from commit fd1c5a9.
set -eu
vitro=$1 tiny_model=$2 out=$(cd "$(dirname "$0")" && pwd)
mkdir /tmp/sample
cd /tmp/sample
export HOME=/tmp/sample
unset XDG_DATA_HOME XDG_CACHE_HOME XDG_CONFIG_HOME
cp "$out/opens.jinja" "$out/reasoning.replay" .
echo 'Lyon is in France.' >notes.txt
"$tiny_model" random.gguf
"$tiny_model" thinks.gguf --say "$(printf '<think>\nHm, é.\n</think>\n\nParis.')"
"$tiny_model" endless.gguf --say '<think>on and ' --loop --context 262144
random() {
    "$vitro" "$@" -t 1 -m random.gguf --chat-template-file opens.jinja
}

# Chat 1: reasoning, an attachment, and a branch whose reasoning is cut by n-predict.
printf '/read notes.txt\nCapital?\n/set n-predict 5\n/retry\n' | "$vitro" -t 1 -m thinks.gguf --plain

# Chat 2: reasoning that the template opens and the budget closes, a fork, and a cut marker.
printf 'one\n/tokens 2 2\n/set n-predict 8\ntwo\n' |
    random --plain -s 7 -n 18 --temp 5 --reasoning-budget 4

# Chat 3 and the history: typed at a terminal, and killed during the reply.
tmux -L sample new -d "echo \$\$ >pid; exec '$vitro' -t 1 -m endless.gguf --plain"
until tmux -L sample capture-pane -p | grep -q Ctrl-D; do sleep 0.1; done
tmux -L sample send '/system Be brief.' Enter 'Go on' Enter
until "$vitro" chats export 3 2>/dev/null | grep -q 'on and'; do :; done
kill -9 "$(cat pid)"
for file in chats.db chats.db-wal; do
    xz -9 <".local/share/vitro/$file" >"$out/$file.xz"
done

"$vitro" chats export 1 2 3 -o json >"$out/export.json"
"$vitro" chats export 1 2 3 >"$out/export.md"
printf '/set n-predict 20\n/continue\n/tokens 2 3\nthree\n' |
    random --plain --resume 2 --no-save >"$out/resumed.txt"
random replay reasoning.replay --record
cp reasoning.recording "$out"

# Lines that later releases give a meaning when they are typed, or with --cases.
export XDG_DATA_HOME=/tmp/sample/awkward
printf '/system {{x}}\n!touch ran\n@notes.txt {{x}}\n/export awkward.replay\n' |
    random --plain -s 7 -n 6
random replay awkward.replay --record
"$vitro" chats export 1 -o json >"$out/awkward.json"
cp awkward.replay awkward.recording "$out"

random -p hi -n 4 -s 7 --profile profile.json
sed 's/"host": *"[^"]*"/"host": "sample"/' profile.json >"$out/profile.json"
"$vitro" bench -m random.gguf -t 1 -p 8 -n 4 -r 2 -o json >"$out/bench.json"
rm -r /tmp/sample
