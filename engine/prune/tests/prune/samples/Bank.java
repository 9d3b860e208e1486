package shop;

import java.io.File;
import java.util.List;
import java.util.function.*;

public class Bank {
    private final List<Account> accounts = List.of();
    private File journal;

    record Account(long cents) {}

    enum Kind { OPEN, CLOSED }

    /** The sum of all accounts. */
    @Deprecated
    public long total() {
        return accounts.stream().mapToLong(Account::cents).sum();
    }

    void close() {
        journal.delete();
    }
}
