gender: [female, male]
age: {min: 0, max: 1.1, decimals: 2}
income: {min: 0, max: 20, decimals: 2}
illness: {min: 0, max: 20}
reduced: {min: 0, max: 14}
health: {min: 0, max: 12}
private: [no, yes]
freepoor: [no, yes]
freerepat: [no, yes]
nchronic: [no, yes]
lchronic: [no, yes]
visits: {min: 0, max: 28}
