"""A product's own chat store on SQLAlchemy: generated ids, owners, and pages."""

import contextlib
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy import orm


class NotFound(Exception):
    """There is no such conversation, or it is somebody else's."""


class Base(orm.DeclarativeBase):
    pass


class Conversation(Base):
    __tablename__ = "conversations"
    id: orm.Mapped[uuid.UUID] = orm.mapped_column(primary_key=True, default=uuid.uuid4)
    owner: orm.Mapped[str] = orm.mapped_column(index=True)
    title: orm.Mapped[str]


class Row(Base):
    __tablename__ = "messages"
    __table_args__ = ({"sqlite_autoincrement": True},)
    number: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    conversation: orm.Mapped[uuid.UUID] = orm.mapped_column(index=True)
    role: orm.Mapped[str]
    content: orm.Mapped[str]
    sent_at: orm.Mapped[datetime] = orm.mapped_column(default=lambda: datetime.now(UTC))


@dataclass(frozen=True)
class Message:
    number: int
    role: str
    content: str
    sent_at: datetime


class Chats:
    def __init__(self, url: str, schema: str | None = None) -> None:
        self.engine = sa.create_engine(url).execution_options(schema_translate_map={None: schema})
        with self._transaction() as db:
            if schema:  # two workers may start at once
                db.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(schema))))
                db.execute(sa.schema.CreateSchema(schema, if_not_exists=True))
            Base.metadata.create_all(db.connection())

    def start(self, user: str, title: str) -> uuid.UUID:
        with self._transaction() as db:
            db.add(conversation := Conversation(owner=user, title=title))
            db.flush()
            return conversation.id

    def say(self, user: str, conversation: uuid.UUID, role: str, content: str) -> None:
        with self._transaction() as db:
            self._lock(db, user, conversation)
            db.add(Row(conversation=conversation, role=role, content=content))

    def messages(
        self, user: str, conversation: uuid.UUID, after: int | None, limit: int
    ) -> tuple[list[Message], int | None]:
        """One page, and the cursor for the next."""
        query = sa.select(Row.number, Row.role, Row.content, Row.sent_at).order_by(Row.number)
        query = query.where(Row.conversation == conversation, Row.number > (after or 0))
        with self._transaction() as db:
            self._lock(db, user, conversation)
            found = [Message(*row) for row in db.execute(query.limit(limit + 1))]
        return found[:limit], found[limit - 1].number if len(found) > limit else None

    def conversations(self, user: str) -> list[uuid.UUID]:
        with self._transaction() as db:
            return list(db.scalars(sa.select(Conversation.id).where(Conversation.owner == user)))

    def delete(self, user: str, conversation: uuid.UUID) -> None:
        with self._transaction() as db:
            db.delete(self._lock(db, user, conversation))
            db.execute(sa.delete(Row).where(Row.conversation == conversation))

    def close(self) -> None:
        self.engine.dispose()

    @contextlib.contextmanager
    def _transaction(self):
        with orm.Session(self.engine) as db, db.begin():
            if self.engine.name == "sqlite":  # which has no locks on rows
                db.execute(sa.text("BEGIN IMMEDIATE"))
            yield db

    def _lock(self, db: orm.Session, user: str, conversation: uuid.UUID) -> Conversation:
        found = db.get(Conversation, conversation, with_for_update=True)
        if found is None or found.owner != user:
            raise NotFound(conversation)
        return found


def on_sqlite(directory):
    return Chats(f"sqlite:///{directory}/chats.db")


def on_postgres(directory, url):
    return Chats(url.replace("postgresql:", "postgresql+psycopg:"), schema=directory.name)
