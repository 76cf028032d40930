from strands.storage import InMemoryStorage, LocalFileStorage


def file(directory):
    return LocalFileStorage(str(directory))


def memory(directory):
    return InMemoryStorage()
