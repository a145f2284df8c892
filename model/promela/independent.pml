/* The replay world, as docs/model.md describes it under "The replay world, exactly".
 * docs/performance.md says how it was written, and examples/spin supplies the parameters.
 * Stream 2*l runs to the server of link l, and stream 2*l+1 to the host. Messages count from 0. */

#define NONE 0
#define TIMESTAMP 1
#define NONCES 2
#define SEQUENCE 3
#define FORGETS 0
#define RECONNECTS 1
#define REMEMBERS 2

#define STREAMS (2 * LINKS)
#define TIMED (POLICY == TIMESTAMP || POLICY == NONCES)
#define FORGED MESSAGES

#define at(s, m) ((s) * MESSAGES + (m))
#define slot(s, k) ((s) * WINDOW + (k))
#define keeps(s) ((s) % 2 -> CLIENT_KEEPS : SERVER_KEEPS)
#define key_now(s) (CHANNEL_KEYS -> connection[(s) / 2] : 0)
#define sender_time(s) (now + ((s) % 2 -> 0 : offset))
#define receiver_time(s) (now + ((s) % 2 -> offset : 0))
#define too_old(s, t) ((t) + VALIDITY < receiver_time(s))
#define timely(s, t) (!too_old(s, t) && (t) <= receiver_time(s) + VALIDITY)

short offset;
byte now, restarts, connection[LINKS];
byte sent[STREAMS], last_number[STREAMS];
short stamp[STREAMS * MESSAGES];
byte number[STREAMS * MESSAGES], key[STREAMS * MESSAGES], accepted[STREAMS * MESSAGES];
/* A list of `held` entries: nonces in order of arrival, or sequence numbers in rising order. */
byte held[STREAMS], entry[STREAMS * WINDOW];
short entry_stamp[STREAMS * WINDOW];

hidden int i, j, ok, clock;

inline remove(s, k) {
    j = k;
    do
    :: j + 1 < held[s] ->
        entry[slot(s, j)] = entry[slot(s, j + 1)];
        entry_stamp[slot(s, j)] = entry_stamp[slot(s, j + 1)];
        j++
    :: else -> break
    od;
    held[s]--;
    entry[slot(s, held[s])] = 0;
    entry_stamp[slot(s, held[s])] = 0
}

inline clear(s) {
    do
    :: held[s] > 0 -> remove(s, 0)
    :: else -> break
    od;
    skip
}

inline refuse_if_held(s, value) {
    i = 0;
    do
    :: i < held[s] -> ok = ok && entry[slot(s, i)] != value; i++
    :: else -> break
    od;
    skip
}

inline keep_nonce(s, nonce, t) {
    if
    :: nonce != FORGED -> refuse_if_held(s, nonce)
    :: else
    fi;
    if
    :: ok && held[s] == WINDOW ->
        i = 0;
        do
        :: !EVICT && i < WINDOW && !too_old(s, entry_stamp[slot(s, i)]) -> i++
        :: else -> break
        od;
        if
        :: i < WINDOW -> remove(s, i)
        :: else -> ok = 0
        fi
    :: else
    fi;
    if
    :: ok -> entry[slot(s, held[s])] = nonce; entry_stamp[slot(s, held[s])] = t; held[s]++
    :: else
    fi
}

inline keep_number(s, n) {
    refuse_if_held(s, n);
    if
    :: held[s] > 0 && n + WINDOW <= entry[slot(s, held[s] - 1)] -> ok = !FLOOR
    :: else ->
        do
        :: ok && held[s] > 0 && entry[slot(s, 0)] + WINDOW <= n -> remove(s, 0)
        :: else -> break
        od;
        i = held[s];
        do
        :: ok && i > 0 && entry[slot(s, i - 1)] > n -> entry[slot(s, i)] = entry[slot(s, i - 1)]; i--
        :: else -> break
        od;
        if
        :: ok -> entry[slot(s, i)] = n; held[s]++
        :: else
        fi
    fi
}

inline send(s) {
    stamp[at(s, sent[s])] = (TIMED -> sender_time(s) : 0);
    key[at(s, sent[s])] = key_now(s);
#if POLICY == SEQUENCE
    last_number[s]++;
    number[at(s, sent[s])] = last_number[s];
#endif
    sent[s]++
}

#define authentic(s, m) (key[at(s, m)] == key_now(s))

inline deliver(s, m) {
    ok = (authentic(s, m) || (POLICY == NONCES && !VERIFY_FIRST)) && (!TIMED || timely(s, stamp[at(s, m)]));
    if
#if POLICY == NONCES
    :: ok && keeps(s) -> keep_nonce(s, m, stamp[at(s, m)])
#elif POLICY == SEQUENCE
    :: ok && keeps(s) -> keep_number(s, number[at(s, m)])
#endif
    :: else
    fi;
    if
    :: ok && authentic(s, m) -> assert(!JUDGE || !accepted[at(s, m)]); accepted[at(s, m)] = 1
    :: else
    fi
}

inline reconnect(l) {
    connection[l]++;
#if POLICY == SEQUENCE
    clear(2 * (l));
    clear(2 * (l) + 1);
    last_number[2 * (l)] = 0;
    last_number[2 * (l) + 1] = 0
#endif
}

/* The receiver of stream s restarts. */
inline restart(s) {
#if ON_RESTART != REMEMBERS
    clear(s);
#endif
#if ON_RESTART == RECONNECTS
    reconnect((s) / 2);
#endif
    skip
}

inline restart_host() {
    restart(1);
#if LINKS > 1
    restart(3)
#endif
}

/* Chosen in the same indivisible step as their use, and zero again after it, so they add no states. */
byte stream, message;

active proctype world() {
    atomic {
        offset = (TIMED -> -SKEW : 0);
        do
        :: TIMED && offset < SKEW -> offset++
        :: break
        od;
        skip
    }
    do
    :: atomic {
        stream = 0;
        do
        :: stream + 1 < STREAMS -> stream++
        :: break
        od;
        do
        :: message + 1 < sent[stream] -> message++
        :: break
        od;
        if
        :: d_step { sent[stream] < MESSAGES -> send(stream) }
        :: d_step { message < sent[stream] -> deliver(stream, message) }
#if POLICY == NONCES && !VERIFY_FIRST
        :: d_step { keeps(stream) -> ok = 1; clock = receiver_time(stream); keep_nonce(stream, FORGED, clock) }
#endif
        :: d_step { restarts < RESTARTS -> restarts++; reconnect(stream / 2) }
        :: d_step { restarts < RESTARTS && stream % 2 == 0 -> restarts++; restart(stream) }
        :: d_step { restarts < RESTARTS -> restarts++; restart_host() }
        :: d_step { TIMED && now < TICKS -> now++ }
        :: skip
        fi;
        stream = 0;
        message = 0
    }
    od
}
