-- A store of version 1, which every later vitro must open.
PRAGMA application_id = 1986622575;
PRAGMA user_version = 1;
PRAGMA journal_mode = WAL;
CREATE TABLE chats(id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT NOT NULL,
  date INTEGER NOT NULL, updated_ms INTEGER NOT NULL, current INTEGER, settings TEXT);
CREATE INDEX chats_by_age ON chats(updated_ms);
CREATE TABLE turns(id INTEGER PRIMARY KEY AUTOINCREMENT,
  chat INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE, parent INTEGER,
  fork_source INTEGER, question TEXT NOT NULL, reply TEXT NOT NULL, details TEXT NOT NULL,
  tokens TEXT);
CREATE INDEX turns_by_chat ON turns(chat);
CREATE INDEX turns_by_parent ON turns(parent);
CREATE TABLE pieces(id INTEGER PRIMARY KEY,
  turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE, text TEXT NOT NULL);
CREATE INDEX pieces_by_turn ON pieces(turn);
CREATE TABLE history(id INTEGER PRIMARY KEY, text TEXT NOT NULL, literal INTEGER NOT NULL);
CREATE VIRTUAL TABLE search USING fts5(question, reply, content = turns, content_rowid = id,
  tokenize = 'unicode61 remove_diacritics 2');
CREATE TRIGGER turn_added AFTER INSERT ON turns BEGIN
  INSERT INTO search(rowid, question, reply) VALUES(new.id, new.question, new.reply); END;
CREATE TRIGGER turn_removed AFTER DELETE ON turns BEGIN
  INSERT INTO search(search, rowid, question, reply)
    VALUES('delete', old.id, old.question, old.reply); END;
CREATE TRIGGER turn_changed AFTER UPDATE ON turns BEGIN
  INSERT INTO search(search, rowid, question, reply)
    VALUES('delete', old.id, old.question, old.reply);
  INSERT INTO search(rowid, question, reply) VALUES(new.id, new.question, new.reply); END;
INSERT INTO chats VALUES(1, 'Greeting', 5, 9000, 1, '{"temp":"0.25"}');
INSERT INTO turns VALUES(1, 1, NULL, NULL, 'hi', 'H', '{"ending":"unfinished"}', NULL);
INSERT INTO pieces VALUES(1, 1, 'é');
