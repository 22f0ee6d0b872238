-- The part of the decision that lists show, which is a tenth of its size. Where it is missing, they read the decision.
ALTER TABLE attempts ADD COLUMN outline json;

-- With fewer samples a rare label is taken for a common one, and every run is read in search of a full page.
ALTER TABLE runs ALTER COLUMN labels SET STATISTICS 1000;
