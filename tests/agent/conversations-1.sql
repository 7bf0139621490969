CREATE TABLE conversations (key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE);
CREATE TABLE entries (
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    position INTEGER NOT NULL,
    execution INTEGER NOT NULL,
    kind TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);
CREATE INDEX openings ON entries (conversation, position) WHERE kind = 'opening';
CREATE TABLE oldest_compatible (version INTEGER NOT NULL);
INSERT INTO oldest_compatible VALUES (1);
PRAGMA application_id = 1684825972;
PRAGMA journal_mode = WAL;
PRAGMA user_version = 2;
INSERT INTO conversations VALUES (1, 'kept');
INSERT INTO entries VALUES
    (1, 1, 1, 'said', '{"text":"first prompt","delivery":"prompt"}'),
    (1, 2, 1, 'note', '{"name":"notes","text":"a note"}'),
    (1, 3, 2, 'said', '{"text":"second prompt","delivery":"prompt"}'),
    (1, 4, 2, 'opening', '{"system":"s","tools":[],"start":3,"summary":"a summary","notes":{"notes":"a note"},"prompt":""}'),
    (1, 5, 2, 'reply', '{"text":"","calls":[{"id":"c","name":"read","arguments":"{}"}],"provider":"local","native":[],"tokens":9}'),
    (1, 6, 2, 'outcome', '{"call_id":"c","output":"file text","is_error":false,"later":1}'),
    (1, 7, 2, 'later', '{}'),
    (1, 8, 2, 'reply', '{"text":"second answer","calls":[],"provider":"local","native":[],"tokens":9}');
ALTER TABLE entries ADD COLUMN later TEXT;
