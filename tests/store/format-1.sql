PRAGMA application_id = 1684825972;
PRAGMA user_version = 1;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE activity (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    execution_seq INTEGER NOT NULL, type TEXT NOT NULL, fields TEXT
);
INSERT INTO "activity" VALUES(1,1799177656413856828,1,'prompt',NULL);
INSERT INTO "activity" VALUES(2,1799177656413856828,1,'message','{"text":"line 1\nline 2\nline 3\nline 4\nline 5\nline 6\nline 7\nline 8\nline 9\nline 10\nline 11\nline 12\nline 13\nline 14\nline 15\nline 16\nline 17\nline 18\nline 19\nline 20\nline 21\nline 22\nline 23\nline 24\nline 25\nline 26\nline 27\nline 28\nline 29\nline 30"}');
INSERT INTO "activity" VALUES(3,1799177656413856828,1,'result',NULL);
INSERT INTO "activity" VALUES(4,1799177656413856828,2,'prompt',NULL);
INSERT INTO "activity" VALUES(5,1799177656413856828,2,'message','{"text":"\u00e9\u8a9e\ud83d\ude00"}');
INSERT INTO "activity" VALUES(6,1799177656413856828,2,'result',NULL);
INSERT INTO "activity" VALUES(7,1799177656413856828,3,'prompt',NULL);
INSERT INTO "activity" VALUES(8,1799177656413856828,3,'result',NULL);
INSERT INTO "activity" VALUES(9,1799177657578380472,1,'prompt',NULL);
INSERT INTO "activity" VALUES(10,1799177657578380472,1,'result',NULL);
INSERT INTO "activity" VALUES(11,1799177658349510908,1,'prompt',NULL);
CREATE TABLE addresses (
    id TEXT PRIMARY KEY, session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    after_execution INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO "addresses" VALUES('claude:ae560bf6-7154-4ec9-a57b-eec45326c52b',1799177656413856828,0);
INSERT INTO "addresses" VALUES('codex:681428c0-ea51-48b1-8e53-0f996d0630df',1799177657578380472,0);
INSERT INTO "addresses" VALUES('codex:b4e43e0c-8e05-4528-a67b-83bd48459d4b',1799177658349510908,0);
CREATE TABLE answers (turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE, text BLOB);
INSERT INTO "answers" VALUES(1799177656868037432,X'6C696E6520310A6C696E6520320A6C696E6520330A6C696E6520340A6C696E6520350A6C696E6520360A6C696E6520370A6C696E6520380A6C696E6520390A6C696E652031300A6C696E652031310A6C696E652031320A6C696E652031330A6C696E652031340A6C696E652031350A6C696E652031360A6C696E652031370A6C696E652031380A6C696E652031390A6C696E652032300A6C696E652032310A6C696E652032320A6C696E652032330A6C696E652032340A6C696E652032350A6C696E652032360A6C696E652032370A6C696E652032380A6C696E652032390A6C696E65203330');
INSERT INTO "answers" VALUES(1799177657120657467,X'C3A9E8AA9EF09F9880');
INSERT INTO "answers" VALUES(1799177657212906934,X'');
INSERT INTO "answers" VALUES(1799177658132737530,X'');
CREATE TABLE daemons (id TEXT PRIMARY KEY, version TEXT NOT NULL, socket TEXT NOT NULL);
INSERT INTO "daemons" VALUES('afdf56d4d0760d7f','0.1.0','/tmp/example/home/.dlgt/run/0.1.0/dlgt.sock');
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE, event TEXT NOT NULL
);
INSERT INTO "events" VALUES(1,1799177656413856828,'{"type":"session.created","session_id":"claude:ae560bf6-7154-4ec9-a57b-eec45326c52b"}');
INSERT INTO "events" VALUES(2,1799177656413856828,'{"type":"session.ready","session_id":"claude:ae560bf6-7154-4ec9-a57b-eec45326c52b"}');
INSERT INTO "events" VALUES(3,1799177656413856828,'{"type":"session.busy","execution_seq":1,"session_id":"claude:ae560bf6-7154-4ec9-a57b-eec45326c52b"}');
INSERT INTO "events" VALUES(4,1799177656413856828,'{"type":"session.idle","execution_seq":1,"result_status":"completed","session_id":"claude:ae560bf6-7154-4ec9-a57b-eec45326c52b"}');
INSERT INTO "events" VALUES(5,1799177656413856828,'{"type":"session.busy","execution_seq":2,"session_id":"claude:ae560bf6-7154-4ec9-a57b-eec45326c52b"}');
INSERT INTO "events" VALUES(6,1799177656413856828,'{"type":"session.idle","execution_seq":2,"result_status":"completed","session_id":"claude:ae560bf6-7154-4ec9-a57b-eec45326c52b"}');
INSERT INTO "events" VALUES(7,1799177656413856828,'{"type":"session.busy","execution_seq":3,"session_id":"claude:ae560bf6-7154-4ec9-a57b-eec45326c52b"}');
INSERT INTO "events" VALUES(8,1799177656413856828,'{"type":"session.idle","execution_seq":3,"result_status":"failed","session_id":"claude:ae560bf6-7154-4ec9-a57b-eec45326c52b"}');
INSERT INTO "events" VALUES(9,1799177656413856828,'{"type":"session.stopping","session_id":"claude:ae560bf6-7154-4ec9-a57b-eec45326c52b"}');
INSERT INTO "events" VALUES(10,1799177656413856828,'{"type":"session.stopped","session_id":"claude:ae560bf6-7154-4ec9-a57b-eec45326c52b"}');
INSERT INTO "events" VALUES(11,1799177657578380472,'{"type":"session.created","session_id":"codex:681428c0-ea51-48b1-8e53-0f996d0630df"}');
INSERT INTO "events" VALUES(12,1799177657578380472,'{"type":"session.ready","session_id":"codex:681428c0-ea51-48b1-8e53-0f996d0630df"}');
INSERT INTO "events" VALUES(13,1799177657578380472,'{"type":"session.busy","execution_seq":1,"session_id":"codex:681428c0-ea51-48b1-8e53-0f996d0630df"}');
INSERT INTO "events" VALUES(14,1799177657578380472,'{"type":"session.failed","execution_seq":1,"result_status":"failed","reason":"the Codex app-server exited with status 3","session_id":"codex:681428c0-ea51-48b1-8e53-0f996d0630df"}');
INSERT INTO "events" VALUES(15,1799177658349510908,'{"type":"session.created","session_id":"codex:b4e43e0c-8e05-4528-a67b-83bd48459d4b"}');
INSERT INTO "events" VALUES(16,1799177658349510908,'{"type":"session.ready","session_id":"codex:b4e43e0c-8e05-4528-a67b-83bd48459d4b"}');
INSERT INTO "events" VALUES(17,1799177658349510908,'{"type":"session.busy","execution_seq":1,"session_id":"codex:b4e43e0c-8e05-4528-a67b-83bd48459d4b"}');
CREATE TABLE notes (
    key INTEGER PRIMARY KEY, session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    text TEXT NOT NULL
);
INSERT INTO "notes" VALUES(1799177657323394420,1799177656413856828,'a note');
CREATE TABLE oldest_compatible (version INTEGER NOT NULL);
INSERT INTO "oldest_compatible" VALUES(1);
CREATE TABLE positions (scope INTEGER PRIMARY KEY, reserved INTEGER NOT NULL);
INSERT INTO "positions" VALUES(1799177656413856828,1000);
INSERT INTO "positions" VALUES(1799177657578380472,1000);
INSERT INTO "positions" VALUES(1799177658349510908,1000);
CREATE TABLE prompts (turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE, text BLOB);
INSERT INTO "prompts" VALUES(1799177656868037432,X'4C494E45533A3330');
INSERT INTO "prompts" VALUES(1799177657120657467,X'424153483A6563686F20746F6F6C205341593AC3A9E8AA9EF09F9880');
INSERT INTO "prompts" VALUES(1799177657212906934,X'4641494C3A353030');
INSERT INTO "prompts" VALUES(1799177658132737530,X'4352415348');
INSERT INTO "prompts" VALUES(1799177658778698931,X'48414E47');
INSERT INTO "prompts" VALUES(1799177658835442089,X'6E657874');
CREATE TABLE receipts (
    request_id TEXT PRIMARY KEY, identity BLOB NOT NULL, daemon TEXT NOT NULL,
    number INTEGER NOT NULL, session INTEGER NOT NULL, turn INTEGER, steered INTEGER NOT NULL,
    window_ms INTEGER NOT NULL, expires_at_ms INTEGER, given TEXT NOT NULL
);
INSERT INTO "receipts" VALUES('50f9e3289ad892f1',X'DA0C6E647F33F02504BB65CB982206A83DEAE7E93B912BDB65AA6F895E3F3860','afdf56d4d0760d7f',0,1799177656413856828,1799177656868037432,0,10000000000000,11799177657045,'{"snapshot":{"id":"claude:ae560bf6-7154-4ec9-a57b-eec45326c52b","alias":"@ended","title":"caf\u00e9 \u2615","harness":"claude","cwd":"/","model":"scripted","effort":null,"approval":"auto","auto_approve":true,"state":"busy","created_at_ms":1799177656419,"updated_at_ms":1799177656838,"busy_for_ms":0,"pty_quiet_for_ms":0,"profile":"review"},"cursor":1,"marks":{"event":2,"epoch":1},"launched":true}');
INSERT INTO "receipts" VALUES('7327c86f5b2d6818',X'A31C5F3609B86C368860BA3AD9C4A9B2AE7D738ADFC63CC84DBFEE458D436EAA','afdf56d4d0760d7f',1,1799177656413856828,1799177657120657467,0,10000000000000,11799177657188,'{"snapshot":{"id":"claude:ae560bf6-7154-4ec9-a57b-eec45326c52b","alias":"@ended","title":"caf\u00e9 \u2615","harness":"claude","cwd":"/","model":"scripted","effort":null,"approval":"auto","auto_approve":true,"state":"busy","created_at_ms":1799177656419,"updated_at_ms":1799177657045,"busy_for_ms":0,"pty_quiet_for_ms":0,"profile":"review"},"cursor":3,"marks":{"event":4,"result":4,"row":9,"epoch":1}}');
INSERT INTO "receipts" VALUES('8f235fb20325951b',X'86EF4644C3874B3623AFD019FFA34F18641AA271BBE4C0BB44A2504F4727101C','afdf56d4d0760d7f',2,1799177656413856828,1799177657212906934,0,10000000000000,11799177657298,'{"snapshot":{"id":"claude:ae560bf6-7154-4ec9-a57b-eec45326c52b","alias":"@ended","title":"caf\u00e9 \u2615","harness":"claude","cwd":"/","model":"scripted","effort":null,"approval":"auto","auto_approve":true,"state":"busy","created_at_ms":1799177656419,"updated_at_ms":1799177657188,"busy_for_ms":0,"pty_quiet_for_ms":0,"profile":"review"},"cursor":5,"marks":{"event":6,"result":6,"row":11,"epoch":1}}');
INSERT INTO "receipts" VALUES('d973eb047b029946',X'6A123AD767EDF6FC42F1987E9F994A97C0785FC2984E636486DCC8D9C7C785AB','afdf56d4d0760d7f',3,1799177656413856828,NULL,0,10000000000000,11799177657330,'{"snapshot":{"id":"claude:ae560bf6-7154-4ec9-a57b-eec45326c52b","alias":"@ended","title":"caf\u00e9 \u2615","harness":"claude","cwd":"/","model":"scripted","effort":null,"approval":"auto","auto_approve":true,"state":"idle","created_at_ms":1799177656419,"updated_at_ms":1799177657298,"profile":"review"},"cursor":7,"marks":{"event":8,"result":8,"row":12,"epoch":1}}');
INSERT INTO "receipts" VALUES('42a489cde9ccfc84',X'63182D4BAA2882B56F475AA2ACD1FE7E91A1AA46468D57AD13587E914E1B2115','afdf56d4d0760d7f',4,1799177657578380472,1799177658132737530,0,10000000000000,11799177658224,'{"snapshot":{"id":"codex:681428c0-ea51-48b1-8e53-0f996d0630df","alias":"@failed","title":"test","harness":"codex","cwd":"/","model":"scripted","effort":null,"approval":"auto","auto_approve":true,"state":"busy","created_at_ms":1799177657578,"updated_at_ms":1799177658099,"busy_for_ms":0,"pty_quiet_for_ms":0},"cursor":1,"marks":{"event":12,"epoch":1},"launched":true}');
INSERT INTO "receipts" VALUES('running',X'0E540DF3715DAEA64BC82F6BD1522E44735B93A3B7B69CA89BC36139855AB651','afdf56d4d0760d7f',5,1799177658349510908,1799177658778698931,0,10000000000000,NULL,'{"snapshot":{"id":"codex:b4e43e0c-8e05-4528-a67b-83bd48459d4b","alias":"@killed","title":"test","harness":"codex","cwd":"/","model":"scripted","effort":null,"approval":"auto","auto_approve":true,"state":"busy","created_at_ms":1799177658349,"updated_at_ms":1799177658754,"busy_for_ms":0,"pty_quiet_for_ms":0},"cursor":1,"marks":{"event":16,"epoch":1},"launched":true}');
INSERT INTO "receipts" VALUES('queued',X'58C25D94FB84B47BB7CDBA50AB30B9FA79DF6AE29ED9E364D2E0C164924583C0','afdf56d4d0760d7f',6,1799177658349510908,1799177658835442089,0,10000000000000,NULL,'{"snapshot":{"id":"codex:b4e43e0c-8e05-4528-a67b-83bd48459d4b","alias":"@killed","title":"test","harness":"codex","cwd":"/","model":"scripted","effort":null,"approval":"auto","auto_approve":true,"state":"busy","created_at_ms":1799177658349,"updated_at_ms":1799177658786,"busy_for_ms":48,"pty_quiet_for_ms":48},"cursor":2,"marks":{"event":17,"epoch":1},"waited":true}');
CREATE TABLE screens (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE, screen TEXT NOT NULL
);
INSERT INTO "screens" VALUES(1799177656413856828,'{"next_row":12,"epoch":1,"reset_reason":null,"rows":24,"cols":120,"live":["line 11","line 12","line 13","line 14","line 15","line 16","line 17","line 18","line 19","line 20","line 21","line 22","line 23","line 24","line 25","line 26","line 27","line 28","line 29","line 30","> BASH:echo tool SAY:\u00e9\u8a9e\ud83d\ude00","\u00e9\u8a9e\ud83d\ude00","> FAIL:500"],"raw_end":742}');
CREATE TABLE scrollback (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE, end_row INTEGER NOT NULL,
    text BLOB NOT NULL, PRIMARY KEY (session, end_row)
);
INSERT INTO "scrollback" VALUES(1799177656413856828,9,X'736372697074656420636C61756465202D2D6E616D653D636166C3A920E29895202D2D73657373696F6E2D69643D61653536306266362D373135342D346563392D613537622D656563343533323663353262202D2D7065726D697373696F6E2D6D6F64653D6175746F0A3E204C494E45533A33300A6C696E6520310A6C696E6520320A6C696E6520330A6C696E6520340A6C696E6520350A6C696E6520360A6C696E652037');
INSERT INTO "scrollback" VALUES(1799177656413856828,11,X'6C696E6520380A6C696E652039');
INSERT INTO "scrollback" VALUES(1799177656413856828,12,X'6C696E65203130');
CREATE TABLE sessions (
    key INTEGER PRIMARY KEY, daemon TEXT NOT NULL, is_live INTEGER NOT NULL,
    alias TEXT NOT NULL, title TEXT NOT NULL, state TEXT NOT NULL, updated_at_ms INTEGER NOT NULL,
    execution_seq INTEGER NOT NULL, last_event INTEGER NOT NULL DEFAULT 0,
    last_result INTEGER NOT NULL DEFAULT 0, lost_result INTEGER NOT NULL DEFAULT 0,
    snapshot TEXT NOT NULL
);
INSERT INTO "sessions" VALUES(1799177656413856828,'afdf56d4d0760d7f',0,'@ended','café ☕','stopped',1799177657434,3,10,8,0,'{"id":"claude:ae560bf6-7154-4ec9-a57b-eec45326c52b","alias":"@ended","title":"caf\u00e9 \u2615","harness":"claude","cwd":"/","model":"scripted","effort":null,"approval":"auto","auto_approve":true,"state":"stopped","created_at_ms":1799177656419,"updated_at_ms":1799177657434,"profile":"review"}');
INSERT INTO "sessions" VALUES(1799177657578380472,'afdf56d4d0760d7f',0,'@failed','test','failed',1799177658224,1,14,14,0,'{"id":"codex:681428c0-ea51-48b1-8e53-0f996d0630df","alias":"@failed","title":"test","harness":"codex","cwd":"/","model":"scripted","effort":null,"approval":"auto","auto_approve":true,"state":"failed","created_at_ms":1799177657578,"updated_at_ms":1799177658224,"error":{"code":"HARNESS_EXITED","message":"the Codex app-server exited with status 3"}}');
INSERT INTO "sessions" VALUES(1799177658349510908,'afdf56d4d0760d7f',1,'@killed','test','busy',1799177658786,1,17,0,0,'{"id":"codex:b4e43e0c-8e05-4528-a67b-83bd48459d4b","alias":"@killed","title":"test","harness":"codex","cwd":"/","model":"scripted","effort":null,"approval":"auto","auto_approve":true,"state":"busy","created_at_ms":1799177658349,"updated_at_ms":1799177658786}');
CREATE TABLE specs (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE, spec TEXT NOT NULL
);
INSERT INTO "specs" VALUES(1799177656413856828,'{"title":"caf\u00e9 \u2615","cwd":"/","profile":"review","limits":{"budget_tokens":100000,"replay_window_ms":10000000000000}}');
INSERT INTO "specs" VALUES(1799177657578380472,'{"title":"test","cwd":"/","instructions":"Be brief.","limits":{"replay_window_ms":10000000000000}}');
INSERT INTO "specs" VALUES(1799177658349510908,'{"title":"test","cwd":"/","limits":{"replay_window_ms":10000000000000}}');
CREATE TABLE totals (
    day, harness, model, profile, runs, completed, duration_ms, input, cached, output, cost, costed,
    PRIMARY KEY (day, harness, model, profile)
) WITHOUT ROWID;
INSERT INTO "totals" VALUES(20823,'claude','scripted','review',3,2,275,360,60,21,0.003,3);
INSERT INTO "totals" VALUES(20823,'codex','scripted','',1,0,75,0,0,0,0,0);
CREATE TABLE turns (
    key INTEGER PRIMARY KEY, session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    request_id TEXT, execution_seq INTEGER, origin TEXT NOT NULL DEFAULT 'dlgt',
    confirmed INTEGER NOT NULL DEFAULT 0, started_at_ms INTEGER, completed_at_ms INTEGER,
    result_seq INTEGER, status TEXT, text_source TEXT, text_bytes INTEGER, error TEXT,
    input_tokens INTEGER, cached_input_tokens INTEGER, output_tokens INTEGER, cost_usd REAL,
    harness TEXT, model TEXT, profile TEXT
);
INSERT INTO "turns" VALUES(1799177656868037432,1799177656413856828,'50f9e3289ad892f1',1,'dlgt',1,1799177656895,1799177657045,4,'completed','hook',230,NULL,120,20,7,0.001,'claude','scripted','review');
INSERT INTO "turns" VALUES(1799177657120657467,1799177656413856828,'7327c86f5b2d6818',2,'dlgt',1,1799177657138,1799177657188,6,'completed','hook',9,NULL,240,40,14,0.002,'claude','scripted','review');
INSERT INTO "turns" VALUES(1799177657212906934,1799177656413856828,'8f235fb20325951b',3,'dlgt',1,1799177657223,1799177657298,8,'failed','missing',0,'{"code":"PROVIDER_ERROR","message":"API Error: 500","provider_code":"server_error"}',0,0,0,0.0,'claude','scripted','review');
INSERT INTO "turns" VALUES(1799177658132737530,1799177657578380472,'42a489cde9ccfc84',1,'dlgt',1,1799177658149,1799177658224,14,'failed','missing',0,'{"code":"HARNESS_EXITED","message":"the Codex app-server exited with status 3"}',NULL,NULL,NULL,NULL,'codex','scripted',NULL);
INSERT INTO "turns" VALUES(1799177658778698931,1799177658349510908,'running',1,'dlgt',1,1799177658786,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "turns" VALUES(1799177658835442089,1799177658349510908,'queued',NULL,'dlgt',0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE INDEX sessions_by_daemon ON sessions (daemon);
CREATE INDEX sessions_by_alias ON sessions (alias);
CREATE INDEX sessions_by_loss ON sessions (lost_result) WHERE lost_result > 0;
CREATE INDEX addresses_by_session ON addresses (session);
CREATE UNIQUE INDEX turns_by_session ON turns (session, execution_seq);
CREATE UNIQUE INDEX turns_by_result ON turns (result_seq);
CREATE INDEX turns_by_end ON turns (completed_at_ms);
CREATE VIEW shares AS SELECT
    key, completed_at_ms, completed_at_ms / 86400000 AS day, harness,
    coalesce(model, '') AS model, coalesce(profile, '') AS profile,
    1 AS runs, status = 'completed' AS completed, completed_at_ms - started_at_ms AS duration_ms,
    coalesce(input_tokens, 0) AS input, coalesce(cached_input_tokens, 0) AS cached,
    coalesce(output_tokens, 0) AS output, coalesce(cost_usd, 0) AS cost, cost_usd NOT NULL AS costed
FROM turns WHERE completed_at_ms NOT NULL;
CREATE TRIGGER "totals before update" BEFORE UPDATE ON turns BEGIN
    INSERT INTO totals SELECT day, harness, model, profile, -runs, -completed, -duration_ms, -input, -cached, -output, -cost, -costed
    FROM shares WHERE key = OLD.key
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs, completed = completed + excluded.completed, duration_ms = duration_ms + excluded.duration_ms, input = input + excluded.input, cached = cached + excluded.cached, output = output + excluded.output, cost = cost + excluded.cost, costed = costed + excluded.costed; END;
CREATE TRIGGER "totals after update" AFTER UPDATE ON turns BEGIN
    INSERT INTO totals SELECT day, harness, model, profile, +runs, +completed, +duration_ms, +input, +cached, +output, +cost, +costed
    FROM shares WHERE key = NEW.key
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs, completed = completed + excluded.completed, duration_ms = duration_ms + excluded.duration_ms, input = input + excluded.input, cached = cached + excluded.cached, output = output + excluded.output, cost = cost + excluded.cost, costed = costed + excluded.costed; END;
CREATE TRIGGER "totals before delete" BEFORE DELETE ON turns BEGIN
    INSERT INTO totals SELECT day, harness, model, profile, -runs, -completed, -duration_ms, -input, -cached, -output, -cost, -costed
    FROM shares WHERE key = OLD.key
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs, completed = completed + excluded.completed, duration_ms = duration_ms + excluded.duration_ms, input = input + excluded.input, cached = cached + excluded.cached, output = output + excluded.output, cost = cost + excluded.cost, costed = costed + excluded.costed; END;
CREATE INDEX receipts_by_turn ON receipts (turn);
CREATE INDEX receipts_by_expiry ON receipts (expires_at_ms);
CREATE INDEX events_by_session ON events (session);
CREATE INDEX activity_by_session ON activity (session);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',17);
INSERT INTO "sqlite_sequence" VALUES('activity',11);
COMMIT;
