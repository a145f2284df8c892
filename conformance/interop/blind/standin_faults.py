"""The faults that the stand-ins can show. Each is as narrow as its report; `none` is the control."""

from enum import StrEnum


class ServerFault(StrEnum):
    NONE = "none"
    ENCODED_NAME_NOT_DECODED = "encoded-name-not-decoded"
    SECOND_INITIALIZE_LOSES_ID = "second-initialize-loses-id"
    EXITS_ON_BAD_JSON = "exits-on-bad-json"
    PROMPT_ERRORS_INTERNAL = "prompt-errors-internal"
    NOTIFICATION_GETS_200 = "notification-gets-200"
    ECHOES_ANY_VERSION = "echoes-any-version"
    VERSION_HEADER_UNCHECKED = "version-header-unchecked"


class ClientFault(StrEnum):
    NONE = "none"
    NO_INITIALIZED = "no-initialized"
