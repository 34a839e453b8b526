age: {min: 18, max: 110}
economic.cond.national: {min: 1, max: 5}
economic.cond.household: {min: 1, max: 5}
Blair: {min: 1, max: 5}
Hague: {min: 1, max: 5}
Kennedy: {min: 1, max: 5}
Europe: {min: 1, max: 11}
political.knowledge: {min: 0, max: 3}
gender: [female, male]
vote: [Conservative, Labour, Liberal Democrat]
