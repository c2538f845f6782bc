"""One model of simulated patients, which each hospital source writes in its own layout."""
