"""Every command and option. Parsing, help, completion and the reference page come from here."""


class Option:
    """`value` is its placeholder in help; one in brackets may be left out, and needs `=`."""

    __slots__ = ("flag", "help", "repeats", "required", "value")

    def __init__(self, usage: str, help: str, *, required: bool = False) -> None:
        self.repeats = usage.endswith("...")
        self.flag, _, self.value = usage.removesuffix("...").partition(" ")
        self.help = help
        self.required = required


class Command:
    """`handler` is "module:function" under `dlgt.cli`. An argument in brackets is optional."""

    __slots__ = ("arguments", "group", "handler", "name", "notes", "options", "summary")

    def __init__(
        self, group: str, usage: str, handler: str, summary: str, *options: Option, notes: str = ""
    ) -> None:
        self.group = group
        self.name, *self.arguments = usage.split()
        self.handler = handler
        self.summary = summary
        self.options = options
        self.notes = notes


PROMPT = "[PROMPT]..."
ALIASES = {"ls": "list"}
COMMON_OPTIONS = (
    Option("--pretty", "Indent the JSON"),
    Option("--human", "Print text and tables instead of JSON"),
    Option("--no-spawn", "Fail rather than start a daemon"),
)

_STDIN = Option("--stdin", "Read the prompt from standard input, which keeps it out of argv")
_REQUEST_ID_HELP = "Makes a retry safe: the same id and request replay the receipt"
_REQUEST_ID = Option("--request-id ID", _REQUEST_ID_HELP, required=True)
_NAMING = (
    Option("--alias @ALIAS", "An exact alias; otherwise one is made from the title"),
    Option("--profile NAME", "Launch options from the config file"),
    Option("--harness codex|claude", "The agent CLI to run"),
)
CHOICES = (
    Option("--model MODEL", "The model; otherwise the provider's default"),
    Option("--effort LEVEL", "The reasoning effort; otherwise the provider's default"),
    Option("--cwd DIR", "Where it works; otherwise the current directory"),
    Option("--approval auto|manual|full", "Unattended but guarded (the default), ask, or no guard"),
    Option("--no-auto-approve", "The same as --approval manual"),
    Option("--harness-option KEY=VALUE...", "Give Claude Code --KEY=VALUE; `KEY=` gives --KEY"),
)
LAUNCH = (
    Option("--startup-timeout DURATION", "How long it may take to start (60s)"),
    Option("--clean-env", "Start from a minimal environment, not a copy of this one"),
    Option("--pass-env KEY...", "With --clean-env, copy this variable"),
    Option("--env KEY=VALUE...", "Set a variable"),
    Option("--unset-env KEY...", "Remove a variable"),
)

_COMMANDS = (
    Command(
        "DELEGATION",
        f"run {PROMPT}",
        "delegate:run",
        "Give an agent a prompt and wait for its answer",
        *_NAMING,
        Option("--session SESSION", "Continue this Session, resuming it if need be"),
        Option("--title TITLE", "A description; otherwise the prompt's first words"),
        Option("--request-id ID", _REQUEST_ID_HELP),
        Option("--detach", "Print the receipt, and do not wait"),
        Option("--keep", "Do not stop a Session that this call launched"),
        Option("--timeout DURATION", "Stop waiting after this long; the work goes on"),
        *CHOICES,
        *LAUNCH,
        _STDIN,
        notes="It exits 0 only if the execution is `completed`. The work survives the caller.",
    ),
    Command(
        "DELEGATION",
        f"new {PROMPT}",
        "delegate:new",
        "Create a Session with its first prompt",
        Option("--title TITLE", "A description, which need not be unique", required=True),
        _REQUEST_ID,
        *_NAMING,
        *CHOICES,
        *LAUNCH,
        _STDIN,
        notes="It returns once the provider has the prompt. Read the answer with `fetch`.",
    ),
    Command(
        "DELEGATION",
        "restart SESSION",
        "delegate:restart",
        "Restart a Session",
        *LAUNCH,
        notes="The conversation, alias and history stay. An active execution is `interrupted`.",
    ),
    Command(
        "DELEGATION",
        f"send SESSION {PROMPT}",
        "delegate:send",
        "Send work to an existing idle Session or --resume a provider conversation",
        _REQUEST_ID,
        Option("--resume", "Launch the conversation again if it is not live"),
        *CHOICES,
        *LAUNCH,
        _STDIN,
        notes="Launch options need --resume. A Session that is not idle refuses, with no effect.",
    ),
    Command(
        "DELEGATION",
        "fetch [SESSION]",
        "observe:fetch",
        "Read new state, results, events, and screen from a cursor",
        Option("--all", "Every Session, without screens"),
        Option("--cursor N", "What is new since this position; otherwise a baseline"),
        Option("--wait DURATION", "Wait this long for news, up to 24h"),
        Option("--until any|result", "What ends the wait (any)"),
        Option("--screen [=ROWS]", "How many stable rows a page may have (128, up to 512)"),
        Option("--no-screen", "Leave the screen out"),
        Option("--max-bytes BYTES", "A hard bound on the reply (32768, up to 262144)"),
        notes="While `has_more` is true, call again with the reply's cursor.",
    ),
    Command(
        "DELEGATION",
        "cancel SESSION",
        "sessions:cancel",
        "Interrupt the active execution",
        Option("--timeout DURATION", "How long to wait for the provider to confirm (30s)"),
        notes="The execution's commands and subagents end too. The Session goes back to idle.",
    ),
    Command(
        "SESSIONS",
        "list",
        "sessions:list_sessions",
        "List Sessions",
        Option("--all", "Stopped and failed ones too"),
        Option("--all-versions", "Ask the daemon of every version that is running"),
    ),
    Command("SESSIONS", "show SESSION", "sessions:show", "Show Session state and latest result"),
    Command(
        "SESSIONS",
        "attach SESSION",
        "attach:attach",
        "Attach to the Session screen",
        Option("--steal", "Take over from another attached terminal"),
        notes="Detach with Ctrl-b d; Ctrl-b twice sends one. `send` is refused meanwhile.",
    ),
    Command(
        "SESSIONS",
        "stop SESSION",
        "sessions:stop",
        "Stop the Session",
        Option("--force", "Kill it without first asking it to exit"),
        notes="It returns once every process of the Session is gone.",
    ),
    Command(
        "OBSERVABILITY",
        "events [SESSION]",
        "observe:events",
        "Read or follow lifecycle events",
        Option("--after SEQ", "Only events after this one"),
        Option("--follow", "Print an event a line, until interrupted"),
    ),
    Command(
        "OBSERVABILITY",
        "scrollback SESSION",
        "observe:scrollback",
        "Read rendered terminal scrollback",
        Option("--lines COUNT", "How many rows (100)"),
        Option("--before CURSOR", "The page before this one, from an earlier reply"),
    ),
    Command(
        "OBSERVABILITY",
        "logs SESSION",
        "observe:logs",
        "Read raw retained PTY bytes (requires --raw)",
        Option("--raw", "The bytes are unfiltered, and may hold secrets", required=True),
        Option("--json", "As base64 in JSON"),
    ),
    Command(
        "CONFIGURATION",
        "models",
        "discover:models",
        "Discover Harness models",
        Option("--harness codex|claude", "Only this Harness"),
        Option("--include-hidden", "Models that Codex hides too"),
    ),
    Command(
        "CONFIGURATION",
        "profiles [list|show] [NAME]",
        "discover:profiles",
        "List or inspect Profiles",
    ),
    Command(
        "CONFIGURATION", "harnesses [HARNESS]", "discover:harnesses", "List Harness capabilities"
    ),
    Command(
        "CONFIGURATION",
        "doctor",
        "doctor:doctor",
        "Diagnose the local dlgt installation",
        Option("--json", "As JSON; test its `status`"),
        Option("--probe", "Also start Codex's app-server, and look for a newer release"),
    ),
    Command("CONFIGURATION", "skill", "skill:print_skill", "Print the embedded dlgt skill"),
    Command(
        "CONFIGURATION",
        "completion bash|zsh|fish",
        "completion:completion",
        "Print a shell completion script",
    ),
    Command(
        "RUNTIME",
        "server [start|stop]",
        "server:server",
        "Run or stop the daemon",
        Option("--foreground", "Run it in this process"),
        notes="It starts when needed, and exits after 5 minutes with no Session and no client.",
    ),
    Command("RUNTIME", "update", "update:update", "Install the latest release and embedded Skills"),
    Command(
        "RUNTIME",
        "rpc",
        "rpc:rpc",
        "Use JSONL RPC",
        Option("--stdio", "Requests on standard input, replies on standard output", required=True),
    ),
    Command("RUNTIME", "demo", "demo:demo", "Take an offline tour with a scripted model"),
    Command("RUNTIME", "help [COMMAND]", "help:print_help", "Show help"),
)
COMMANDS = {command.name: command for command in _COMMANDS}
