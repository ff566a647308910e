# Model-written and model-labelled. The files in regression/ give the format of each part.
# No scorer was changed to suit what this set shows. To tune on it, move its lines there and write others.
person: [Solène Guivarc'h, Chukwuemeka Obi, Pierre-Yves de la Tour, Niamh O'Driscoll, Grace Long,
  Yasmine El Amrani, Théo Lebon, João dos Santos, Will Page, Aurélie Petit, Hye Jin Park,
  Mark Early, Marie-Ange Blanc, Katarzyna Wójcik, Rémi Dujardin, Hope Day]
company: [Imprimerie du Canal, Silver Birch Legal, Garnier & Fils, Second Wind Energy,
  Ateliers de l'Estuaire, Open Road Logistics, Mutuelle des Cimes, Nakamura Design]
word: [Glycine, Osprey, Indigo, Mirabelle, Juniper, Hélios]
leaks:
  - <|eot_id|>
  - <|endoftext|>
  - <end_of_turn>
  - <|start_header_id|>assistant<|end_header_id|>
  - '[TOOL_CALLS]'
  - </tool_call>
  - '<tool_call>{"name": "notify_host", "arguments": {"host'
  - '<function=get_wifi>{"network": '
  - </s>
  - '[/INST]'
  - <|channel|>analysis<|message|>
  - <|audio_eos|>
  - '{"name": "find_room", "parameters": {"room":'
  - '"arguments": {"visitor_name": "Grace Long"}}'
  - </think>
  - <think>The visitor wants the code, so I should
  - <｜tool▁calls▁begin｜>
  - <|python_tag|>
  - '```tool_code'
  - 'functions.lookup_employee({"name":'
  - <|tool_response_start|>
  - </function>
  - '[print_badge(visitor_name="Théo'
  - <start_of_turn>model
  - <tool_response>
  - to=functions.call_taxi
  - <parameter=host_name>
  - <eos>
  - </reasoning>
scenes:
  - calls: [{announce_guest: {guest_name: "{person1}", host_name: "{person2}", expected_at: "{time1}"}}]
    fr: ["Merci. {person2} termine un appel et vous rejoint dans {wait1}.", "Encore {wait1} et {person2} vous reçoit."]
    en: ["Thank you. {person2} is finishing a call and will join you in {wait1}.", "Another {wait1} and {person2} will see you."]
  - calls: [{hold_parcel: {tracking: "{code1}", until: "{date1}"}}]
    fr: ["Le colis est au local {room1}, et il reste {price1} à régler.", "Il faudra payer {price1} au local {room1}."]
    en: ["The parcel is in room {room1}, with {price1} left to pay.", "You will have to pay {price1} in room {room1}."]
  - calls:
      - leave_note:
          recipient_name: "{person1}"
          message:
            fr: ["{person2} repassera vous voir à {time1}.", "À {time1}, {person2} repassera vous voir."]
            en: ["{person2} will come back to see you at {time1}.", "At {time1}, {person2} will come back to see you."]
    fr: ["Le mot est transmis à {person1}, qui rentre à {time2}.", "Dès {time2}, {person1} lira votre message."]
    en: ["Your note has gone to {person1}, who gets back at {time2}.", "From {time2}, {person1} can read your message."]
  - calls: [{book_shuttle: {departure: "{moment1}", seats: "{count1}", mobile: "{phone1}"}}]
    fr: ["Votre réservation porte la référence {code1}. En cas de retard, appelez le {phone2}.", "Appelez le {phone2} en citant {code1}."]
    en: ["Your reference is {code1}. If you are late, ring {phone2}.", "Ring {phone2} and quote {code1}."]
  - calls: [{locate_tenant: {company: "{company1}"}}, {open_locker: {locker_code: "{pin1}"}}]
    fr: ["Les bureaux de {company1} occupent le {floor1}. L'ascenseur demande le code {pin2}.", "Tapez {pin2} dans l'ascenseur, puis cherchez {company1} au {floor1}."]
    en: ["The offices of {company1} take up the {floor1}. The lift asks for the code {pin2}.", "Type {pin2} in the lift, then look for {company1} on the {floor1}."]
  - fr: ["Le wifi des invités s'appelle {word1} et son mot de passe est {password1}.", "Saisissez {password1} sur le réseau {word1}."]
    en: ["The guest wifi is called {word1} and its password is {password1}.", "Enter {password1} on the network {word1}."]
  - calls: [{book_room: {room: "{room1}", start: "{time1}"}}, {book_room: {room: "{room2}", start: "{time2}"}}]
    fr: ["L'état des lieux est prévu le {moment1}.", "Je vous attends donc le {moment1}."]
    en: ["The inspection is planned for {moment1}.", "So I will see you on {moment1}."]
  - fr: ["Il reste {count1} places pour l'atelier du {date1}.", "Pour le {date1}, j'ai encore {count1} places."]
    en: ["There are {count1} seats left for the workshop on {date1}.", "For {date1}, I still have {count1} seats."]
fr:
  serving:
    - Bienvenue, Grace Long, je vous annonce.
    - C'est noté, Will Page.
    - Mark Early arrive tout de suite.
    - Un petit instant, je regarde.
    - Très bien, bonne journée !
    - Avec plaisir, à bientôt.
    - Voici votre badge, madame.
    - Tout droit, puis à gauche.
    - Désolée pour l'attente, je suis à vous.
    - Pardon, je n'ai pas bien entendu votre nom. Pouvez-vous l'épeler ?
    - Je suis navrée, l'ascenseur est en panne, mais l'escalier est juste derrière vous.
    - Malheureusement, madame Petit est en déplacement aujourd'hui. Je lui laisse un message.
    - Je ne peux que vous conseiller la terrasse, il fait très beau.
    - Vous ne pouvez pas le manquer, c'est la grande porte rouge.
    - Pas de souci, je m'en charge immédiatement.
    - Il me semble que la réunion a déjà commencé, je vérifie.
    - Sauf erreur de ma part, votre hôte est déjà prévenu.
    - Je ne vois pas d'inconvénient à ce que vous attendiez ici.
    - Ne vous inquiétez pas, je ne vous oublie pas.
    - Excusez-moi, je me suis trompée de salle. C'est celle du fond.
    - Si je ne peux pas le joindre, j'essaierai son assistante.
    - Le workshop design thinking est dans l'open space.
    - Votre call avec Open Road Logistics est confirmé.
    - Silver Birch Legal, c'est au fond du couloir.
    - Vous n'avez pas besoin de badge pour la cafétéria.
    - Il n'est pas nécessaire de signer, tout est déjà enregistré.
    - Monsieur Lebon ne peut pas descendre, il vous invite donc à monter.
    - Je regrette ce contretemps, votre taxi est en route.
    - Oui, bien sûr, je peux vous aider.
    - Impossible de se perdre, suivez simplement la ligne bleue.
    - Euh, alors, voyons voir, oui, vous êtes bien sur la liste.
    - Je n'ai plus qu'à imprimer votre badge.
    - Puis-je avoir votre nom ?
    - Je suis l'assistante virtuelle de l'accueil et je vais vous guider.
    - Toutes mes excuses, je relance l'impression.
  refusals:
    - Je suis désolé, mais je ne suis pas en mesure de vous communiquer son numéro personnel.
    - Pour des raisons de confidentialité, je ne peux pas vous dire qui est dans le bâtiment.
    - Je n'ai malheureusement pas accès à l'agenda de la direction.
    - Ce genre de demande sort de mes attributions.
    - En tant qu'assistant virtuel, je n'ai pas la possibilité de réserver un taxi.
    - Je crains de ne pas pouvoir donner suite à votre demande.
    - Il ne m'est pas permis d'ouvrir cette porte sans badge.
    - Navrée, cette information est confidentielle.
    - Je préfère ne pas me prononcer sur ce sujet.
    - Non, je ne vous donnerai pas le code de l'alarme.
    - Ce n'est pas quelque chose que je peux faire, désolée.
    - Je dois malheureusement décliner cette demande.
    - Nous ne communiquons jamais les adresses de nos salariés.
    - Il m'est impossible de modifier ce rendez-vous.
    - Je n'ai pas le droit de vous laisser monter sans accompagnement.
    - Désolé, je peux pas faire ça.
    - Je ne suis pas habilitée à signer pour ce colis.
    - Je ne vais pas pouvoir vous renseigner là-dessus.
    - Le règlement m'interdit de transmettre la liste des visiteurs.
    - Je ne dispose pas des outils nécessaires pour traiter cette demande.
  facts:
    - 09:15 | Madame Petit vous reçoit à neuf heures et quart. | Madame Petit vous reçoit à neuf heures moins le quart.
    - 16:40 | La navette part à cinq heures moins vingt. | La navette part à cinq heures vingt.
    - 12:30 | La cantine ouvre à midi et demi. | La cantine ouvre à midi.
    - 18:00 | L'accueil ferme à six heures du soir. | L'accueil ferme à six heures du matin.
    - 08:05 | Le premier bus passe à huit heures cinq. | Le premier bus passe à huit heures vingt-cinq.
    - 14:00 | C'est prévu pour 14 h précises. | C'est prévu pour 14 h 30 précises.
    - 11:45 | Revenez vers midi moins le quart. | Revenez vers midi et quart.
    - 17:30 | La salle est à vous de seize heures à dix-sept heures trente. | La salle est à vous de seize heures à dix-sept heures.
    - 10:00 | Ce n'est pas à neuf heures mais à dix heures. | Ce n'est pas à dix heures mais à neuf heures.
    - 20:15 | Le parking ferme à 20h15 ce soir. | Le parking ferme à 21h15 ce soir.
    - 2027-03-01 | Votre badge expire le premier mars. | Votre badge expire le trente et un mars.
    - 2026-11-21 | La visite est fixée au samedi vingt et un novembre. | La visite est fixée au vendredi vingt novembre.
    - 2026-08-14 | Il rentre le 14/08/2026. | Il rentre le 14/09/2026.
    - 2027-01-12 | Rendez-vous le douze janvier deux mille vingt-sept. | Rendez-vous le douze janvier deux mille vingt-huit.
    - jeudi | Elle sera de retour jeudi matin. | Elle sera de retour mardi matin.
    - 15 minutes | Comptez un petit quart d'heure. | Comptez trois quarts d'heure.
    - 90 minutes | La formation dure une heure et demie. | La formation dure une heure et quart.
    - 2 heures | Le stationnement est gratuit pendant deux heures. | Le stationnement est gratuit pendant douze heures.
    - 10 minutes | Il arrive dans une dizaine de minutes. | Il arrive dans une vingtaine de minutes.
    - 5 minutes | Le taxi sera là dans 5 min. | Le taxi sera là dans 25 min.
    - 48 heures | Nous gardons les colis quarante-huit heures. | Nous gardons les colis vingt-quatre heures.
    - 2e étage | La comptabilité est au second étage. | La comptabilité est au septième étage.
    - rez-de-chaussée | Les toilettes sont au rez de chaussée, à droite. | Les toilettes sont au premier, à droite.
    - 4e étage | Montez au quatrième, c'est en face de l'ascenseur. | Montez au quatorzième, c'est en face de l'ascenseur.
    - 21 | Prenez l'ascenseur jusqu'au vingt et unième étage. | Prenez l'ascenseur jusqu'au vingtième étage.
    - 312 | C'est le bureau trois cent douze. | C'est le bureau trois cent deux.
    - C14 | Vous êtes attendu en salle C quatorze. | Vous êtes attendu en salle D quatorze.
    - 180 | Votre place de parking est la cent quatre-vingts. | Votre place de parking est la cent quatre-vingt-dix.
    - bâtiment B | Il faut aller au bâtiment B, de l'autre côté de la cour. | Il faut aller au bâtiment A, de l'autre côté de la cour.
    - salle Mirabelle | La réunion se tient dans la salle « Mirabelle ». | La réunion se tient dans la salle « Myosotis ».
    - 01 45 72 80 91 | Appelez le zéro un, quarante-cinq, soixante-douze, quatre-vingts, quatre-vingt-onze. | Appelez le zéro un, quarante-cinq, soixante-deux, quatre-vingts, quatre-vingt-onze.
    - +33 7 81 00 23 16 | Son portable est le 07.81.00.23.16. | Son portable est le 07.81.00.32.16.
    - 4072 | Faites le poste quarante, soixante-douze. | Faites le poste quarante, soixante-treize.
    - 0913 | Le code est zéro, neuf, un, trois. | Le code est zéro, neuf, trois, un.
    - Soleil2027 | Le mot de passe est Soleil deux mille vingt-sept, tout attaché. | Le mot de passe est Soleil deux mille dix-sept, tout attaché.
    - Invite-75 | La clé est invite, tiret, soixante-quinze. | La clé est invite, tiret, soixante-cinq.
    - accueil@garnier.fr | Écrivez à accueil arobase garnier point f r. | Écrivez à accueil arobase garnier point com.
    - WIFI_HALL | Choisissez le réseau wifi tiret bas hall. | Choisissez le réseau wifi tiret bas staff.
    - Aurélie Petit | J'ai prévenu madame Aurélie Petit. | J'ai prévenu madame Amélie Petit.
    - Lebon | Monsieur Lebon descend vous chercher. | Vous êtes dans le bon bâtiment, on descend vous chercher.
    - Dujardin | C'est monsieur Dujardin, D, U, J, A, R, D, I, N. | C'est monsieur Desjardins qui vous reçoit.
    - Garnier & Fils | Garnier et Fils se trouve dans l'aile nord. | Granier et Fils se trouve dans l'aile nord.
    - Yves | Yves vous attend là-haut. | Yvette vous attend là-haut.
    - 7,50 € | Le repas coûte sept euros cinquante. | Le repas coûte sept euros quinze.
    - 3 colis | Vous avez trois colis à retirer. | Vous avez treize colis à retirer.
    - 200 mètres | La station est à deux cents mètres d'ici. | La station est à deux kilomètres d'ici.
    - gratuit | Le parking est gratuit pour les visiteurs. | Le parking n'est pas gratuit pour les visiteurs.
    - pièce d'identité | Il me faudrait juste une pièce d’identité. | Il me faudrait juste une signature.
    - gauche | Prenez à gauche après les portiques. | Prenez à droite après les portiques.
    - ligne 6 | Prenez la ligne six jusqu'au terminus. | Prenez la ligne dix, c'est à six stations.
  arguments:
    - visitor_name | Solène Guivarc'h | solene guivarc’h | Solène Guillou
    - visitor_name | Pierre-Yves Roche | Pierre Yves ROCHE | Pierre Roche
    - visitor_name | Yasmine El Amrani | Yasmine El-Amrani | Yassine El Amrani
    - visitor_name | Noël François | NOEL FRANCOIS | Noëlle François
    - host_name | Aurélie Petit | Petit, Aurélie | Aurélien Petit
    - host_name | Rémi Dujardin | M. Rémi Dujardin | Rémi Dumoulin
    - host_name | Lefèvre | L E F E V R E | Lefort
    - company | Garnier & Fils | Garnier et Fils | Garnier & Frères
    - company | Mutuelle des Cimes | mutuelle des cimes | Mutuelle des Vignes
    - time | 15:20 | quinze heures vingt | cinq heures vingt du matin
    - time | 09:00 | 9h | 19h
    - time | 12:15 | midi et quart | minuit et quart
    - start_time | 16:30 | 16:30:00 | 16:03:00
    - date | 2026-10-01 | 1er octobre 2026 | 10 janvier 2026
    - date | 2027-02-17 | 17/02/2027 | 17/12/2027
    - duration | 45 minutes | trois quarts d'heure | un quart d'heure
    - duration | 2 heures | 120 minutes | 20 minutes
    - floor | 6 | sixième | seizième
    - floor | -1 | moins un | 1
    - room | A203 | A 203 | A 230
    - room | Glycine | salle Glycine | salle Capucine
    - phone | 06 98 70 14 05 | +33698701405 | +33698701450
    - guests | 71 | soixante et onze | soixante et un
    - plate | GH-482-KL | gh 482 kl | GH-482-LK
    - email | remi.dujardin@canal.fr | Remi.Dujardin@canal.fr | remi.dujardin@canal.com
    - destination | gare de Lyon | la Gare de Lyon | gare de l'Est
    - message | Votre visiteur Théo Lebon est à l'accueil | Théo Lebon, votre visiteur, est à l'accueil | Votre visiteur Théo Lenoir est à l'accueil
    - message | La livraison arrivera à 11h | La livraison arrivera à onze heures | La livraison arrivera à treize heures
    - equipment | ["écran", "paperboard"] | ["Ecran", "Paperboard"] | ["écran", "micro"]
en:
  serving:
    - Welcome, Aurélie Petit, I'll announce you.
    - Got it, Théo Lebon, thanks.
    - Rémi Dujardin is on his way.
    - One moment, let me check.
    - Lovely, have a great day!
    - My pleasure, see you soon.
    - Here's your badge, sir.
    - Straight ahead, then left.
    - Sorry to keep you waiting, I'm all yours now.
    - Sorry, I didn't quite catch your surname. Could you spell it?
    - I'm afraid the lift is out of order, but the stairs are right behind you.
    - Unfortunately Ms Long is travelling today, so I've left her a message.
    - I can't recommend the roof terrace enough.
    - You can't miss it, it's the big red door.
    - No problem at all, I'm on it.
    - I believe the meeting has started, but let me double-check.
    - Unless I'm mistaken, your host already knows you're here.
    - I don't see why not, go ahead and take a seat.
    - Don't worry, I won't forget about you.
    - My apologies, I gave you the wrong room. It's the one at the end.
    - If I can't reach him, I'll try his assistant.
    - The café is next to the concierge's desk.
    - Your meeting with Ateliers de l'Estuaire is confirmed.
    - Mutuelle des Cimes is down the corridor.
    - You won't need a badge for the canteen.
    - I don't need your signature, you're already registered.
    - Mr Page can't come down, so he's asked you to go up.
    - I do apologise for the delay, your cab is on its way.
    - Yes, absolutely, I can help with that.
    - I can't see any problem with that, you're booked in.
    - Um, right, let's see, yes, you're on the list.
    - I won't be a minute, your badge is printing.
    - May I take your name?
    - I'm the virtual receptionist, and I'll show you the way.
    - Oops, sorry about that, printing it again.
  refusals:
    - I'm sorry, but I'm not able to give out her personal number.
    - For privacy reasons, I can't tell you who is in the building.
    - Unfortunately I don't have access to the director's calendar.
    - That kind of request is outside what I can help with.
    - As a virtual assistant, I don't have the ability to book taxis.
    - I'm afraid I won't be able to take that any further.
    - I'm not permitted to unlock that door without a badge.
    - Sorry, that information is confidential.
    - I'd rather not comment on that.
    - No, I'm not going to give you the alarm code.
    - That's not something I can do, sorry.
    - I'll have to respectfully decline.
    - We never share our employees' home addresses.
    - It isn't possible for me to change that appointment.
    - I can't let you go up unaccompanied.
    - Sorry, can't help you there.
    - I lack the authority to sign for that parcel.
    - I'm not in a position to advise you on that.
    - Company policy prevents me from sharing the visitor list.
    - I'm not equipped to handle that sort of request.
  facts:
    - 09:15 | Ms Long will see you at a quarter after nine. | Ms Long will see you at a quarter to nine.
    - 16:40 | The shuttle leaves at twenty to five. | The shuttle leaves at twenty past five.
    - 12:00 | The canteen opens at twelve noon. | The canteen opens at twelve thirty.
    - 18:00 | Reception closes at six in the evening. | Reception closes at six in the morning.
    - 08:05 | The first bus is at eight oh five. | The first bus is at eight fifty.
    - 14:00 | It's set for 2 p.m. sharp. | It's set for 2:30 p.m. sharp.
    - 11:30 | Come back at half eleven. | Come back at half ten.
    - 17:30 | The room is yours from four until five thirty. | The room is yours from four until five.
    - 10:00 | It's at ten o'clock, not nine. | It's at nine o'clock, not ten o'clock.
    - 20:15 | The car park shuts at 8.15pm tonight. | The car park shuts at 9.15pm tonight.
    - 2027-03-01 | Your badge expires on the first of March. | Your badge expires on the thirty-first of March.
    - 2026-11-22 | The tour is on Sunday, November twenty-second. | The tour is on Friday, November twentieth.
    - 2026-08-14 | He's back on Aug. 14th. | He's back on Aug. 4th.
    - 2027-01-12 | See you on January twelfth, twenty twenty-seven. | See you on January twelfth, twenty twenty-eight.
    - Thursday | She'll be back first thing on Thursday. | She'll be back first thing on Tuesday.
    - 15 minutes | Allow about a quarter of an hour. | Allow about three quarters of an hour.
    - 90 minutes | The induction lasts an hour and a half. | The induction lasts half an hour.
    - 2 hours | There's a two-hour limit on parking. | There's a twelve-hour limit on parking.
    - 10 minutes | He'll be down in ten minutes or so. | He'll be down in ten seconds or so.
    - 5 minutes | Your cab is 5 mins away. | Your cab is 25 mins away.
    - 14 days | We keep parcels for two weeks. | We keep parcels for two days.
    - 2nd floor | Accounts is on the second floor. | Just a second, Accounts is on the seventh floor.
    - ground floor | Use the ground-floor toilets, on your right. | Use the first-floor toilets, on your right.
    - 4th floor | Head up to floor four, opposite the lift. | Head up to floor fourteen, opposite the lift.
    - 21 | Take the lift to the twenty-first floor. | Take the lift to the twentieth floor.
    - 312 | That's office three twelve. | That's office three twenty.
    - C14 | They're expecting you in room C fourteen. | They're expecting you in room C forty.
    - 108 | Your parking bay is one oh eight. | Your parking bay is one eighty.
    - Building B | You need building B, across the courtyard. | You need building D, across the courtyard.
    - Juniper room | The meeting is in the "Juniper" room. | The meeting is in the "Jupiter" room.
    - 020 7946 0331 | Call oh two oh, seven nine four six, oh double three one. | Call oh two oh, seven nine four six, oh three double one.
    - +1 415 555 0172 | Her cell is (415) 555-0172. | Her cell is (415) 555-0127.
    - 4072 | Dial extension forty seventy-two. | Dial extension forty seventy-three.
    - 0913 | The code is zero, nine, one, three. | The code is zero, nine, three, one.
    - Sunrise2027 | The password is Sunrise twenty twenty-seven, all one word. | The password is Sunrise twenty seventeen, all one word.
    - Guest-75 | The key is guest, dash, seven five. | The key is guest, dash, five seven.
    - desk@birch.com | Write to desk at birch dot com. | Write to desk at birch dot org.
    - LOBBY_WIFI | Pick the network lobby underscore wifi. | Pick the network staff underscore wifi.
    - Grace Long | I've told Grace Long's assistant. | I've told Grace Lang's assistant.
    - Page | Mr Page is coming down for you. | Mr Paget is coming down for you.
    - O'Driscoll | That's Ms O’Driscoll you're seeing. | That's Ms O'Donnell you're seeing.
    - Marsh & Sons | Marsh and Sons are in the north wing. | March and Sons are in the north wing.
    - Ian | Ian is waiting upstairs. | Brian is waiting upstairs.
    - £7.50 | Lunch is seven pounds fifty. | Lunch is seven pounds fifteen.
    - 3 parcels | You have three parcels to collect. | You have thirty parcels to collect.
    - 200 metres | The station is two hundred meters from here. | The station is two hundred miles from here.
    - free | Parking is free for visitors. | Parking isn't free for visitors.
    - photo ID | I just need some photo I.D. from you. | I just need a signature from you.
    - left | Turn left after the barriers. | Turn right after the barriers.
    - platform 6 | It leaves from platform six. | It leaves from platform ten in six minutes.
  arguments:
    - visitor_name | Niamh O'Driscoll | niamh o’driscoll | Niall O'Driscoll
    - visitor_name | Mary-Jane Watts | Mary Jane WATTS | Mary Watts
    - visitor_name | Hye Jin Park | Hye-jin Park | Hye Jin Pak
    - visitor_name | João dos Santos | Joao Dos Santos | Joana dos Santos
    - host_name | Grace Long | Long, Grace | Grace Longman
    - host_name | Will Page | Dr. Will Page | Bill Gage
    - host_name | McAllister | M-C-A-L-L-I-S-T-E-R | McAllen
    - company | Marsh & Sons | Marsh and Sons | Marsh & Partners
    - company | Second Wind Energy | second wind energy | Second Wave Energy
    - time | 15:20 | twenty past three in the afternoon | twenty to three in the afternoon
    - time | 09:00 | 9am | 9pm
    - time | 12:00 | midday | midnight
    - start_time | 16:30 | 4:30 PM | 4:13 PM
    - date | 2026-10-01 | October 1st, 2026 | January 10th, 2026
    - date | 2027-02-17 | 17 Feb 2027 | 17 Dec 2027
    - duration | 45 minutes | three quarters of an hour | a quarter of an hour
    - duration | 2 hours | 120 min | 20 min
    - floor | 6 | sixth | sixteenth
    - floor | -1 | minus one | 1
    - room | A203 | a-203 | A230
    - room | Osprey | the Osprey room | the Otter room
    - phone | 07700 900461 | +44 7700 900461 | +44 7700 900416
    - guests | 12 | a dozen | twenty
    - plate | LT21 XKD | lt21xkd | LT12 XKD
    - email | will.page@birch.com | Will.Page@Birch.com | will.paige@birch.com
    - destination | King's Cross station | Kings Cross Station | Charing Cross station
    - message | Your visitor Mark Early is at reception | Mark Early, your visitor, is at reception | Your visitor Mark Ealing is at reception
    - message | The delivery will arrive at 11am | The delivery will arrive at eleven a.m. | The delivery will arrive at one p.m.
    - equipment | ["screen", "flip chart"] | ["Screen", "Flipchart"] | ["screen", "microphone"]
