-- What format 2 adds besides columns. A new index runs this after schema.sql, and a migration
-- after it has added the columns.

CREATE INDEX images_by_inode ON images (inode) WHERE inode IS NOT NULL;
CREATE INDEX images_by_look ON images (look) WHERE look IS NOT NULL;
CREATE INDEX images_by_edit ON images (edited);

-- Words that a person said must not be predicted for an image.
CREATE TABLE rejections (
    row INTEGER NOT NULL REFERENCES images ON DELETE CASCADE ON UPDATE CASCADE,
    word TEXT NOT NULL,
    PRIMARY KEY (row, word)
) WITHOUT ROWID;

-- Pictures that are out of the index, under the rows that they had. `words` is JSON.
CREATE TABLE waiting (
    row INTEGER PRIMARY KEY,
    id BLOB NOT NULL,
    path BLOB,
    stamp BLOB,
    digest BLOB,
    inode INTEGER,
    look INTEGER,
    worded INTEGER NOT NULL,
    sketch BLOB NOT NULL,
    palette BLOB NOT NULL,
    words TEXT NOT NULL
);
CREATE INDEX waiting_by_id ON waiting (id);
CREATE INDEX waiting_by_path ON waiting (path);
CREATE INDEX waiting_by_digest ON waiting (digest);
CREATE INDEX waiting_by_inode ON waiting (inode);
CREATE INDEX waiting_by_look ON waiting (look);

-- Files that a picture, present or waiting, was taken to have left, and that may return. `words`
-- is what it had then.
CREATE TABLE former_files (
    row INTEGER NOT NULL,
    path BLOB NOT NULL,
    stamp BLOB NOT NULL,
    digest BLOB NOT NULL,
    words TEXT NOT NULL,
    PRIMARY KEY (row, path)
) WITHOUT ROWID;
CREATE INDEX former_files_by_digest ON former_files (digest);

-- What comparing the pixels of two images showed, by their digests, for `duplicates`.
CREATE TABLE verdicts (
    first BLOB NOT NULL,
    second BLOB NOT NULL,
    verdict TEXT NOT NULL,
    PRIMARY KEY (first, second)
) WITHOUT ROWID;
