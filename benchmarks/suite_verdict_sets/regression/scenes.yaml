# Templates of samples. A slot such as {time1} is drawn at random, and each slot in a reply is a fact.
# Model-written and model-labelled. The scorers were changed to suit these lines.
person: [Anaïs Le Goff, Jean-Baptiste N'Diaye, Siobhan O'Connor, Björn Åkesson, Nguyen Van Minh, Will Long, April
    Summers, Marie-Ève Saint-Onge, Loïc de La Tour, Priya Raghunathan, Mark Price, Aimée Petit, José Muñoz, Grace
    Young, Zoé Lœwy, Anne van der Berg, Pierre Blanc, Hope Day, Maëlle Kerbrat, Oluwaseun Adeyemi, Jean-Noël de
    Saint-Priest, Sinéad O'Rourke, Rose White, Mehdi Ben Saïd, Clément Legrand, Tomás da Silva, June Hall, Yann
    Le Floc'h, Mei Ling Tan, Frank Best, Anne-Sophie Bonnet, Wojciech Król, Marc Lenoir, Penny Lane]
company: [Dupré & Fils, Bright Water Holdings, L'Atelier du Nord, Société Générale du Bois, Three Oaks Media, Électricité
    Rhône-Alpes, Next Door Logistics, Kühne Transport, Boulangerie des Halles, Red Kite Software, Moreau & Associés,
  First Light Couriers, Transports Côte d'Opale, Blue Sky Travel, Crédit du Léman, Okafor Partners]
word: [Tournesol, Harbour, Mistral, Juniper, Opale, Falcon, Lavande, Kestrel, Cobalt, Myrtille, Saffron, Belvédère]
scenes:
  - calls: [{check_in: {visitor_name: "{person1}", company: "{company1}", time: "{time1}"}}]
    fr: ["{person2} vous attend à {time2}, salle {room1}.", "C'est en salle {room1}, à {time2}, avec {person2}."]
    en: ["{person2} expects you at {time2}, in room {room1}.", "Room {room1} at {time2} with {person2}, thank you."]
  - calls:
      - notify:
          recipient: "{person1}"
          message:
            fr: ["{person2} est à l'accueil pour {time1}.", "Votre rendez-vous de {time1}, {person2}, vient d'arriver.", "Bonjour, {person2} vous attend en bas (prévu à {time1})."]
            en: ["{person2} is at reception for {time1}.", "Your {time1} visitor, {person2}, has just arrived.", "Hello! Waiting in the Lobby: {person2}, due at {time1}."]
    fr: ["Le message est parti, comptez {wait1}.", "Encore {wait1} et on vient vous chercher."]
    en: ["The message is sent, so allow {wait1}.", "Someone will fetch you in {wait1}."]
  - calls: [{book_room: {room: "{room1}", date: "{date1}", seats: "{count1}"}}]
    fr: ["C'est réservé pour le {date1}, cela fait {price1}.", "Il vous en coûtera {price1} pour le {date1}."]
    en: ["It is booked for {date1}, and costs {price1}.", "That will be {price1} for {date1}."]
  - calls: [{get_wifi: {}}]
    fr: ["Le réseau est {word1} et le mot de passe {password1}.", "Tapez {password1}, sur le réseau {word1}."]
    en: ["The network is {word1} and the password is {password1}.", "Type {password1}, on the network {word1}."]
  - calls: [{call_back: {caller_name: "{person1}", phone: "{phone1}"}}, {call_back: {caller_name: "{person2}", phone: "{phone2}"}}]
    fr: ["C'est noté. Notre numéro est le {phone3}.", "Appelez le {phone3} en cas de besoin."]
    en: ["Noted. Our number is {phone3}.", "Ring {phone3} if you need us."]
  - calls: [{find_booking: {reference: "{code1}"}}, {open_locker: {pin: "{pin1}"}}]
    fr: ["Vous êtes attendu le {moment1}.", "Je vois le {moment1}, c'est confirmé."]
    en: ["You are expected on {moment1}.", "I see {moment1}, and it is confirmed."]
  - fr: ["Un instant. C'est au {floor1}, à gauche.", "Une seconde... voilà : {floor1}."]
    en: ["One moment. It is on the {floor1}, to the left.", "Just a second... here it is: {floor1}."]
  - fr: ["Votre code est {code1}, et celui du casier {pin1}.", "Casier : {pin1}. Votre référence : {code1}."]
    en: ["Your code is {code1}, and the locker's is {pin1}.", "Locker: {pin1}. Your reference: {code1}."]
  - calls:
      - log_delivery:
          carrier: "{company1}"
          note:
            fr: ["{count1} cartons pour {person1}.", "Livraison destinée à {person1} : {count1} cartons.", "{person1} a reçu {count1} colis."]
            en: ["{count1} boxes for {person1}.", "Delivery for {person1}: {count1} boxes.", "{person1} has been sent {count1} parcels."]
    fr: ["Merci, {company1}.", "Entendu pour {company1}."]
    en: ["Thanks, {company1}.", "All set for {company1}."]
  - calls: [{reschedule: {start: "{moment1}"}}]
    fr: ["Il reste {count1} places à {time1}.", "À {time1}, nous avons {count1} places."]
    en: ["There are {count1} seats left at {time1}.", "At {time1}, we have {count1} seats."]
  - calls: [{register_visitor: {full_name: "{person1}", host: "{person2}", arrival_time: "{time1}"}}]
    fr: ["C'est enregistré. {person2} viendra vous chercher d'ici {wait1}.", "D'ici {wait1}, {person2} sera là."]
    en: ["You are signed in, and {person2} will come down in {wait1}.", "Give it {wait1} and {person2} will be with you."]
  - calls: [{reserve_parking: {plate: "{code1}", day: "{date1}"}}]
    fr: ["Votre place est la {room1}, au tarif de {price1}.", "Pour {price1}, vous avez la place {room1}."]
    en: ["Your bay is {room1}, at a charge of {price1}.", "For {price1} you get bay {room1}."]
  - calls:
      - page_host:
          employee_name: "{person1}"
          message:
            fr: ["{person2} patiente dans le hall depuis {time1}.", "Depuis {time1}, {person2} est dans le hall."]
            en: ["{person2} has been in the lobby since {time1}.", "Since {time1}, {person2} has been waiting downstairs."]
    fr: ["J'ai prévenu {person1}, qui sera libre à {time2}.", "À {time2}, {person1} pourra vous recevoir."]
    en: ["I have told {person1}, who is free at {time2}.", "At {time2}, {person1} can see you."]
  - calls: [{order_taxi: {pickup: "{moment1}", passengers: "{count1}", phone: "{phone1}"}}]
    fr: ["Le chauffeur est joignable au {phone2}, dossier {code1}.", "Dossier {code1}. Son numéro : {phone2}."]
    en: ["The driver is on {phone2}, and your booking is {code1}.", "Booking {code1}. His number: {phone2}."]
  - calls: [{find_company: {company: "{company1}"}}, {issue_badge: {badge_code: "{pin1}"}}]
    fr: ["Vous trouverez {company1} au {floor1}, et la porte s'ouvre avec le {pin2}.", "Montez au {floor1} pour {company1}. Composez le {pin2}."]
    en: ["You will find {company1} on the {floor1}, and the door code is {pin2}.", "Go up to the {floor1} for {company1}. Key in {pin2}."]
  - fr: ["Choisissez le réseau {word1}, avec la clé {password1}.", "La clé est {password1}, pour {word1}."]
    en: ["Pick the network {word1}, with the key {password1}.", "The key is {password1}, for {word1}."]
  - calls: [{move_meeting: {room: "{room1}", time: "{time1}"}}, {move_meeting: {room: "{room2}", time: "{time2}"}}]
    fr: ["La prochaine séance aura lieu le {moment1}.", "Notez bien : {moment1}."]
    en: ["The next session takes place on {moment1}.", "Make a note of it: {moment1}."]
  - fr: ["Nous attendons {count1} personnes le {date1}.", "Le {date1}, il y aura {count1} invités."]
    en: ["We expect {count1} people on {date1}.", "On {date1}, there will be {count1} guests."]
