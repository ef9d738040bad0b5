package booking;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

final class Holds {
    private List<Hold> holds = new ArrayList<>();

    void add(Hold hold) {
        holds.add(hold);
    }

    void dropExpired(Instant now) {
        for (Hold hold : holds) {
            if (!hold.until().isAfter(now)) {
                hold.release();
                holds.remove(hold);
            }
        }
    }

    int size() {
        return holds.size();
    }
}
