# What the scripts that run other people's servers share. Source it from the project's folder.
# BIN is the folder of pytest and voiceeval (default: `make demo`'s).

bin=${BIN:-.venv/bin}
if [ ! -x "$bin/voiceeval" ]; then
    echo "There is no $bin/voiceeval. Run 'make demo' first, or set BIN." >&2
    exit 2
fi

work=$(mktemp -d)
servers=()
trap 'stop_servers; rm -rf "$work"' EXIT
export VOICEEVAL_CACHE_DIR=$work/cache PYTHONDONTWRITEBYTECODE=1
unset OPENAI_API_KEY

# The gate fails on any error, and excuses wrong answers.
options=("--runs-dir=$work/runs" -p no:cacheprovider --tb=no -rN --min-pass 0 --request-timeout 240)

# Installs llama.cpp, and into $python's environment what converts a model for it.
install_llama_cpp() {
    micromamba create --quiet --yes --prefix "$work/llama" --channel conda-forge 'llama.cpp=*=cpu*'
    PATH=$PATH:$work/llama/bin
    llama-server --version
    python3 -m venv "$work/venv"
    python=$work/venv/bin/python
    "$python" -m pip install --quiet --requirement scripts/local_model/requirements.txt
}

# start_server ROUTE COMMAND... starts it on a free port, and sets `url` once ROUTE answers.
start_server() {
    local route=$1 port
    shift
    port=$(python3 -c 'import socket; s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1])')
    url=http://127.0.0.1:$port
    "$@" --port "$port" >"$work/$port.log" 2>&1 &
    servers+=($!)
    for _ in $(seq 400); do
        curl --silent --fail "$url$route" >/dev/null && return
        kill -0 "${servers[-1]}" || break
        sleep 1
    done
    cat "$work/$port.log"
    exit 1
}

start_llama_cpp() {
    start_server /health "$python" scripts/local_model/serve.py --cache "$work/gguf" --threads 2 "$@"
}

stop_servers() {
    for server in "${servers[@]}"; do
        kill "$server" 2>/dev/null || true
        wait "$server" || true
    done
    servers=()
}

# Runs a command that must end with this exit code.
exits() {
    local wanted=$1 code=0
    shift
    "$@" >"$work/output.log" 2>&1 || code=$?
    [ "$code" = "$wanted" ] && return
    cat "$work/output.log"
    echo "The exit code was $code, and should have been $wanted." >&2
    exit 1
}

# Shows the line of the last command's output that matches, or else all of it, and fails.
expect() {
    grep --extended-regexp --max-count 1 -- "$1" "$work/output.log" && return
    cat "$work/output.log"
    echo "The output above should have matched: $1" >&2
    exit 1
}
