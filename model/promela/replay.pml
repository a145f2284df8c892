/*
 * The replay world of docs/model.md, for SPIN. It shares no code with the Rust model, and
 * `cargo run -p mcpassay-model --example spin agree` holds the two to the same verdicts and state counts.
 *
 * Each transition is one d_step of one process, so SPIN stores exactly one state for each
 * valuation of the variables. Every parameter comes from -D:
 *
 *   POLICY        NONE, TIMESTAMP, NONCES or SEQUENCE
 *   ON_RESTART    FORGETS, RECONNECTS or REMEMBERS
 *   CLIENT_KEEPS, SERVER_KEEPS, EVICT, VERIFY_FIRST, FLOOR, CHANNEL_KEYS    0 or 1
 *   WINDOW, VALIDITY, LINKS, MESSAGES, RESTARTS, TICKS, SKEW                numbers
 *   JUDGE         1 to stop at a repeated message, 0 to count every state
 *
 * The MAC is taken to cover the nonce, timestamp and sequence number.
 */

#define NONE 0
#define TIMESTAMP 1
#define NONCES 2
#define SEQUENCE 3
#define FORGETS 0
#define RECONNECTS 1
#define REMEMBERS 2

#define TIMED (POLICY == TIMESTAMP || POLICY == NONCES)
#define JUNK 255

/* Stream 2l carries link l's messages to the host, and stream 2l + 1 those to its server. */
#define STREAMS (2 * LINKS)
#define TO_HOST(s) ((s) % 2 == 0)
#define KEEPS(s) (TO_HOST(s) -> CLIENT_KEEPS : SERVER_KEEPS)
#define KEY(s) (CHANNEL_KEYS -> connection[(s) / 2] : 0)
#define HOST_CLOCK (ticks + (offset > SKEW -> offset - SKEW : 0))
#define SERVER_CLOCK (ticks + (offset < SKEW -> SKEW - offset : 0))
#define RECEIVER_CLOCK(s) (TO_HOST(s) -> HOST_CLOCK : SERVER_CLOCK)
#define SENDER_CLOCK(s) (TO_HOST(s) -> SERVER_CLOCK : HOST_CLOCK)

/* What the attacker has overheard of message m: its key, and its timestamp or number, in one byte. */
#define HEARD(s, m) heard[(s) * MESSAGES + (m)]
#define KEY_OF(s, m) (HEARD(s, m) / 32)
#define MARK_OF(s, m) (HEARD(s, m) % 32)
#define SLOT(s, n) ((s) * WINDOW + (n))

bit begun;
unsigned offset : 4; /* the host's clock less the servers', plus SKEW */
unsigned ticks : 5;
unsigned restarts : 3;
byte connection[LINKS];
byte sent[STREAMS];
byte heard[STREAMS * MESSAGES];
byte accepted[STREAMS]; /* the record: one bit for each message */

#if POLICY == SEQUENCE
byte counter[STREAMS];
byte highest[STREAMS];
byte bitmap[STREAMS]; /* bit n is the number highest - n, as in IPsec */
#endif
#if POLICY == NONCES
byte nonce[STREAMS * WINDOW]; /* oldest first; 0 is free */
byte stamp[STREAMS * WINDOW];
#endif

hidden byte ok, i, place, behind, arrival;

inline send(s) {
#if POLICY == SEQUENCE
  counter[s]++;
  HEARD(s, sent[s]) = 32 * KEY(s) + counter[s];
#else
  HEARD(s, sent[s]) = 32 * KEY(s) + SENDER_CLOCK(s);
#endif
  sent[s]++
}

#if POLICY == NONCES
inline remember_nonce(s, value, time) {
  place = WINDOW;
  i = WINDOW;
  do
  :: i > 0 ->
     i--;
     ok = ok && (value == JUNK || nonce[SLOT(s, i)] != value);
     place = (nonce[SLOT(s, i)] == 0 -> i : place)
  :: else -> break
  od;
  if
  :: ok && place == WINDOW ->
     /* Full: find the entry to give up, and close the gap. */
     do
     :: i < WINDOW && !EVICT && stamp[SLOT(s, i)] + VALIDITY >= RECEIVER_CLOCK(s) -> i++
     :: else -> break
     od;
     ok = i < WINDOW;
     do
     :: i + 1 < WINDOW ->
        nonce[SLOT(s, i)] = nonce[SLOT(s, i + 1)];
        stamp[SLOT(s, i)] = stamp[SLOT(s, i + 1)];
        i++
     :: else -> break
     od;
     place = WINDOW - 1
  :: else
  fi;
  if
  :: ok -> nonce[SLOT(s, place)] = value; stamp[SLOT(s, place)] = time
  :: else
  fi
}
#endif

#if POLICY == SEQUENCE
inline remember_number(s, number) {
  if
  :: number > highest[s] ->
     bitmap[s] = ((bitmap[s] << (number - highest[s])) | 1) & ((1 << WINDOW) - 1);
     highest[s] = number
  :: else ->
     behind = highest[s] - number;
     if
     :: behind >= WINDOW -> ok = !FLOOR
     :: else -> ok = !((bitmap[s] >> behind) & 1); bitmap[s] = bitmap[s] | (1 << behind)
     fi
  fi
}
#endif

inline deliver(s, m) {
  ok = KEY_OF(s, m) == KEY(s) || (POLICY == NONCES && !VERIFY_FIRST);
#if TIMED
  ok = ok && MARK_OF(s, m) + VALIDITY >= RECEIVER_CLOCK(s) && MARK_OF(s, m) <= RECEIVER_CLOCK(s) + VALIDITY;
#endif
  if
#if POLICY == NONCES
  :: ok && KEEPS(s) -> remember_nonce(s, (m + 1), MARK_OF(s, m))
#elif POLICY == SEQUENCE
  :: ok && KEEPS(s) -> remember_number(s, MARK_OF(s, m))
#endif
  :: else
  fi;
  if
  :: ok && KEY_OF(s, m) == KEY(s) ->
     assert(!JUDGE || !((accepted[s] >> m) & 1));
     accepted[s] = accepted[s] | (1 << m)
  :: else
  fi
}

inline lose_window(s) {
#if POLICY == SEQUENCE
  highest[s] = 0;
  bitmap[s] = 0
#elif POLICY == NONCES
  for (i : 0 .. WINDOW - 1) { nonce[SLOT(s, i)] = 0; stamp[SLOT(s, i)] = 0 };
  skip
#else
  skip
#endif
}

inline reconnect(l) {
#if POLICY == SEQUENCE
  counter[2 * l] = 0;
  counter[2 * l + 1] = 0;
  lose_window(2 * l);
  lose_window(2 * l + 1);
#endif
  connection[l]++
}

/* The receiver of stream s has restarted. */
inline restarted(s) {
#if ON_RESTART != REMEMBERS
  lose_window(s);
#endif
#if ON_RESTART == RECONNECTS
  reconnect((s / 2));
#endif
  skip
}

#define BEGIN(o) :: d_step { !begun && (o == SKEW || (TIMED && o <= 2 * SKEW)) -> begun = 1; offset = o }
#define DELIVER(s, m) :: d_step { m < sent[s] -> deliver(s, m) }
#if POLICY == NONCES && !VERIFY_FIRST
#define FORGE(s) :: d_step { begun && KEEPS(s) -> ok = 1; arrival = RECEIVER_CLOCK(s); remember_nonce(s, JUNK, arrival) }
#else
#define FORGE(s)
#endif
#define STREAM(s) \
  :: d_step { begun && sent[s] < MESSAGES -> send(s) } \
  DELIVER(s, 0) DELIVER(s, 1) DELIVER(s, 2) DELIVER(s, 3) DELIVER(s, 4) DELIVER(s, 5) FORGE(s)
#define LINK(l, up, down) STREAM(up) STREAM(down) \
  :: d_step { begun && restarts < RESTARTS -> restarts++; reconnect(l) } \
  :: d_step { begun && restarts < RESTARTS -> restarts++; restarted(down) }

active proctype world() {
end:
  do
  BEGIN(0) BEGIN(1) BEGIN(2) BEGIN(3) BEGIN(4) BEGIN(5) BEGIN(6) BEGIN(7) BEGIN(8)
  LINK(0, 0, 1)
#if LINKS == 2
  LINK(1, 2, 3)
  :: d_step { begun && restarts < RESTARTS -> restarts++; restarted(0); restarted(2) }
#else
  :: d_step { begun && restarts < RESTARTS -> restarts++; restarted(0) }
#endif
  :: d_step { begun && TIMED && ticks < TICKS -> ticks++ }
  od
}
