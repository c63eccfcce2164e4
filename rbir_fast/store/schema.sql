-- Ids and paths are UTF-8 in BLOBs, because file names need not be valid text.

-- One row. Every write raises `version`, which is how readers notice it.
CREATE TABLE state (
    descriptor TEXT NOT NULL,
    descriptor_version INTEGER NOT NULL,
    version INTEGER NOT NULL DEFAULT 0,
    images INTEGER NOT NULL DEFAULT 0,
    last_row INTEGER NOT NULL DEFAULT 0,
    last_removal INTEGER NOT NULL DEFAULT 0,
    spec TEXT
);

-- A row number names one signature for ever: an image whose content changes gets a new one.
-- `edited` is the version of the last write to anything that filters read.
CREATE TABLE images (
    row INTEGER PRIMARY KEY,
    id BLOB NOT NULL UNIQUE,
    path BLOB,
    stamp BLOB,
    digest BLOB,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    metadata TEXT,
    facts TEXT,
    inode INTEGER,
    look INTEGER,
    edited INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX images_by_path ON images (path) WHERE path IS NOT NULL;
CREATE INDEX images_by_digest ON images (digest) WHERE digest IS NOT NULL;

CREATE TABLE signatures (
    row INTEGER PRIMARY KEY REFERENCES images ON DELETE CASCADE,
    key BLOB NOT NULL,
    vectors BLOB NOT NULL,
    geometry BLOB NOT NULL,
    palette BLOB NOT NULL,
    outline BLOB NOT NULL,
    checksum BLOB NOT NULL,
    embedding BLOB NOT NULL DEFAULT x''
);

CREATE TABLE thumbnails (
    row INTEGER PRIMARY KEY REFERENCES images ON DELETE CASCADE,
    jpeg BLOB NOT NULL
);

-- The leaves of each image's metadata, so that filters need not parse it.
CREATE TABLE fields (
    name BLOB NOT NULL,
    value NOT NULL,
    row INTEGER NOT NULL REFERENCES images ON DELETE CASCADE ON UPDATE CASCADE,
    PRIMARY KEY (name, value, row)
) WITHOUT ROWID;
CREATE INDEX fields_by_row ON fields (row);

CREATE TABLE tags (
    row INTEGER NOT NULL REFERENCES images ON DELETE CASCADE ON UPDATE CASCADE,
    word TEXT NOT NULL,
    person TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (row, word, person)
) WITHOUT ROWID;
CREATE INDEX tags_by_word ON tags (word);

-- Scores lie in (0, 1].
CREATE TABLE predictions (
    row INTEGER NOT NULL REFERENCES images ON DELETE CASCADE,
    word TEXT NOT NULL,
    score REAL NOT NULL,
    PRIMARY KEY (row, word)
) WITHOUT ROWID;
CREATE INDEX predictions_by_word ON predictions (word, score);

-- The latest removals, from which open readers catch up.
CREATE TABLE removals (number INTEGER PRIMARY KEY, row INTEGER NOT NULL);

-- Trained models, and the manifest of the derived files. `version` is that of the write.
CREATE TABLE assets (name TEXT PRIMARY KEY, version INTEGER NOT NULL, content BLOB NOT NULL);
