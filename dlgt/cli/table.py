"""Every command and option. Parsing, help, completion and the reference page come from here."""


class Option:
    """`value` is its placeholder in help; one in brackets may be left out."""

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
_CALLER = Option("--caller HARNESS", "The agent that asks, for a Profile that differs by caller")
_NAMING = (
    Option("--alias @ALIAS", "An exact alias; otherwise one is made from the title"),
    Option("--profile NAME", "Launch options from the config file"),
    _CALLER,
    Option("--harness HARNESS", "The agent to run; `dlgt harnesses` lists them"),
    Option("--worktree [BRANCH]", "Work in a new git worktree, on this branch or a new one"),
)
_MODEL = (
    Option("--model MODEL", "The model; otherwise the provider's default"),
    Option("--effort LEVEL", "The reasoning effort; otherwise the provider's default"),
)
CHOICES = (
    Option("--cwd DIR", "Where it works; otherwise the current directory"),
    Option("--approval auto|manual|full", "Unattended but guarded (the default), ask, or no guard"),
    Option("--no-auto-approve", "The same as --approval manual"),
    Option(
        "--harness-option KEY=VALUE...", "An option of the Harness; Claude Code gets --KEY=VALUE"
    ),
    Option("--tools NAMES", "api: the tools that it has, with commas between"),
    Option("--approve NAMES", "api: the tools whose calls need approval"),
    Option("--instructions TEXT", "Add to its system prompt"),
    Option("--instructions-file FILE", "The same, from a file"),
    Option("--budget-tokens COUNT", "Fail once the Session has used this many tokens"),
    Option("--turn-budget-tokens COUNT", "Fail an execution that uses this many"),
    Option("--time-limit DURATION", "Fail an execution that takes this long"),
    Option("--keep-turns COUNT", "Store only the newest executions"),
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
        *_MODEL,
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
        *_MODEL,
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
        Option("--delivery reject|queue|steer|replace|note", "What to do if it is busy (reject)"),
        Option("--execution SEQ", "With steer: join this execution, or send nothing"),
        *_MODEL,
        *CHOICES,
        *LAUNCH,
        _STDIN,
        notes="If it is busy: `reject` refuses, `queue` runs afterwards, `steer` joins the\n"
        "execution, `replace` cancels it, and `note` adds to the next model call.\n"
        "Launch options need --resume; `api` takes --model and --effort for one turn.",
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
        "wait [SESSION]...",
        "coordinate:wait",
        "Wait for the results of Sessions or requests",
        Option("--request-id ID...", "Wait for this request's execution"),
        Option("--any", "Return as soon as one has a result"),
        Option("--timeout DURATION", "Stop waiting after this long; 0 looks once"),
        notes="It exits 0 only if all that it got is `completed`. A blocked one ends the wait.",
    ),
    Command(
        "DELEGATION",
        "follow [SESSION]",
        "follow:follow",
        "Replay, then stream messages, tool calls and results",
        Option("--all", "Every Session, until interrupted"),
        Option("--after SEQ", "Only items after this one"),
        notes="It prints an item a line. For one Session it ends with the execution.",
    ),
    Command(
        "DELEGATION",
        "fork SESSION",
        "delegate:fork",
        "Create an idle Session with a copy of the conversation",
        _REQUEST_ID,
        Option("--title TITLE", "A description"),
        Option("--alias @ALIAS", "An exact alias"),
        Option("--cwd DIR", "Where it works; otherwise where the original does"),
        Option("--at SEQ", "api: copy only up to the end of this execution"),
        *LAUNCH,
    ),
    Command(
        "DELEGATION",
        "cancel SESSION",
        "sessions:cancel",
        "Interrupt the active execution",
        Option("--timeout DURATION", "How long to wait for the provider to confirm (30s)"),
        Option("--queued", "Drop the prompts that wait too; each ends as `canceled`"),
        notes="The execution's commands and subagents end too. The Session goes back to idle.",
    ),
    Command(
        "APPROVALS",
        "approvals [SESSION]",
        "coordinate:approvals",
        "List the requests and questions that wait",
        Option("--full", "Do not shorten their details"),
    ),
    Command(
        "APPROVALS",
        "answer SESSION [allow|deny]",
        "coordinate:answer",
        "Answer a request or a question",
        Option("--request N", "Its number, from `approvals`", required=True),
        Option("--reason TEXT", "With deny: tell the agent why"),
        Option("--text TEXT", "The answer to a question"),
        notes="It returns once that request no longer blocks. A stale number is NOT_FOUND.",
    ),
    Command(
        "APPROVALS",
        "approver",
        "approver:approver",
        "Let a model decide each request that waits",
        Option("--judge PROFILE", "The Profile that judges", required=True),
        Option("--note FILE", "Your guidance for the judge"),
        notes="It prints a decision a line, until interrupted. What is unclear is left waiting.",
    ),
    Command(
        "SESSIONS",
        "list",
        "sessions:list_sessions",
        "List Sessions",
        Option("--all", "Stopped and failed ones too"),
        Option("--all-versions", "Ask the daemon of every version that is running"),
        Option("--name GLOB", "Only those whose alias or title matches"),
        Option("--state STATE", "Only those in this state"),
        Option("--limit COUNT", "Only the newest"),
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
        "SESSIONS",
        "sleep SESSION",
        "sessions:sleep",
        "End an idle Session's processes until it is next needed",
        notes="It stays `idle`, with `asleep: true`. `send` and `attach` wake it.",
    ),
    Command(
        "RECORDS",
        "turns SESSION",
        "records:turns",
        "List executions with their prompts and results",
        Option("--after SEQ", "Only executions after this one"),
        Option("--limit COUNT", "At most this many (50, up to 1000)"),
        Option("--newest", "The last ones, and not the first"),
    ),
    Command(
        "RECORDS",
        "stats",
        "records:stats",
        "Add up runs, success, duration, tokens and cost",
        Option("--by profile|harness|model", "What to group by (harness)"),
        Option("--since DURATION", "Only executions that ended within this time"),
    ),
    Command(
        "RECORDS",
        "rm SESSION",
        "records:remove",
        "Delete the records of a Session that is not running",
        notes="Its worktree goes too, unless that would lose work; the reply says what was kept.",
    ),
    Command(
        "RECORDS",
        "prune [SESSION]",
        "records:prune",
        "Delete old executions of Sessions that are not running",
        Option("--keep-turns COUNT", "Keep this many of each Session"),
        Option(
            "--older-than DURATION", "Delete what ended longer ago, and Sessions with nothing newer"
        ),
        Option("--dry-run", "Only say what would go"),
    ),
    Command("OBSERVABILITY", "top", "top:top", "Watch every Session, and act on them"),
    Command(
        "OBSERVABILITY",
        "top",
        "top.command:top",
        "Watch every Session, and answer, send or attach",
        notes="It needs a terminal. Its keys are listed along the bottom.",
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
        Option("--harness HARNESS", "Only this Harness"),
        Option("--include-hidden", "Models that Codex hides too"),
    ),
    Command(
        "CONFIGURATION",
        "profiles [list|show] [NAME]",
        "discover:profiles",
        "List or inspect Profiles",
        _CALLER,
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
    Command(
        "CONFIGURATION",
        "config init|edit|check|sync-defaults",
        "config:config",
        "Write, edit, check or update the config file",
        Option("--force", "With init: replace the file, and keep the old one as .bak"),
        Option("--dry-run", "With sync-defaults: only say what would change"),
        notes="`sync-defaults` updates only the values that you have not changed. Comments stay.",
    ),
    Command(
        "CONFIGURATION",
        "setup",
        "setup:setup",
        "Give your agents the skill and the roster",
        Option("--harness HARNESS...", "claude, codex or grok; otherwise those that are installed"),
        Option("--all", "All three, installed or not"),
        Option("--remove", "Take both away again"),
        Option("--dry-run", "Only say what would change"),
        notes="It changes nothing outside its block in their instructions. On a terminal it asks.",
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
        Option("--grace DURATION", "With stop: take no new work, and let what runs finish first"),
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
    Command(
        "RUNTIME",
        "mcp",
        "mcp.server:serve",
        "Serve MCP on standard input and output",
        _CALLER,
        Option("--wait DURATION", "How long a tool may wait before it returns (50s)"),
    ),
    Command("RUNTIME", "demo", "demo:demo", "Take an offline tour with a scripted model"),
    Command("RUNTIME", "help [COMMAND]", "help:print_help", "Show help"),
)
COMMANDS = {command.name: command for command in _COMMANDS}
