year: {min: 1970, max: 2000}
age: {min: 18, max: 110}
meno: [0, 1]
size: [20-50, <=20, '>50']
grade: {min: 1, max: 3}
nodes: {min: 0, max: 100}
pgr: {min: 0, max: 10000}
er: {min: 0, max: 10000}
hormon: [0, 1]
chemo: [0, 1]
death: [0, 1]
